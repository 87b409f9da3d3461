package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/lockstep/lockstep/internal/printable"
)

const (
	progressInterval = time.Second
	// reminderInterval is how often work that has nothing to count shows that it goes on.
	reminderInterval = 5 * time.Second
)

// output is the only way to the terminal, so that no text from the cluster gets there unescaped.
type output struct {
	// out gets results, and notes gets progress and warnings.
	out, notes io.Writer
	json       bool

	mu           sync.Mutex
	lastNote     time.Time
	lastProgress string
}

// result prints value as JSON if that was asked for, and otherwise calls forPeople.
func (o *output) result[T any](value T, forPeople func()) error {
	if !o.json {
		forPeople()
		return nil
	}
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = fmt.Fprintln(o.out, printable.JSON(encoded))
	}
	return err
}

// say prints a line for people. Beside JSON it is a note.
func (o *output) say(format string, args ...any) {
	if o.json {
		o.note(format, args...)
	} else {
		fmt.Fprintln(o.out, printable.Text(fmt.Sprintf(format, args...)))
	}
}

func (o *output) note(format string, args ...any) {
	fmt.Fprintln(o.notes, printable.Text(fmt.Sprintf(format, args...)))
}

// progress is silent for work that ends quickly, and does not repeat itself.
func (o *output) progress(format string, args ...any) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.lastNote) < progressInterval {
		return
	}
	if line := fmt.Sprintf(format, args...); line != o.lastProgress {
		o.lastNote, o.lastProgress = time.Now(), line
		o.note("%s", line)
	}
}

func (o *output) written(path string, bytes int64) { o.progress("writing %s: %s", path, size(bytes)) }

// working shows that something goes on, until done is called.
func (o *output) working(what string) (done func()) {
	started, stop := time.Now(), make(chan struct{})
	var reminder sync.WaitGroup
	reminder.Go(func() {
		for wait := progressInterval; ; wait = reminderInterval {
			select {
			case <-time.After(wait):
				o.progress("%s (%v)", what, time.Since(started).Round(time.Second))
			case <-stop:
				return
			}
		}
	})
	return func() { close(stop); reminder.Wait() }
}

// table prints aligned columns. A cell that is empty or missing shows as a dash.
func (o *output) table(header string, rows [][]string) {
	rows = append([][]string{strings.Split(header, "|")}, rows...)
	widths := make([]int, len(rows[0]))
	cell := func(row []string, i int) string {
		if i >= len(row) || row[i] == "" {
			return "-"
		}
		return printable.Text(row[i])
	}
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], runewidth.StringWidth(cell(row, i)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, width := range widths {
			line.WriteString(runewidth.FillRight(cell(row, i), width+2))
		}
		o.say("%s", strings.TrimRight(line.String(), " "))
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// members names them in a sentence.
func members(ids []uint64) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = fmt.Sprint(id)
	}
	if len(ids) == 1 {
		return "member " + names[0]
	}
	return "members " + strings.Join(names, ", ")
}

// idList writes members as --on takes them.
func idList(ids []uint64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}

// groups counts them in a sentence.
func groups(count int) string {
	if count == 1 {
		return "1 group"
	}
	return fmt.Sprintf("%d groups", count)
}
