package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mattn/go-runewidth"
)

// printer writes results for people or, with --json, for scripts. All output
// passes through it, so users' text cannot break a table or drive the terminal.
type printer struct {
	w    io.Writer
	json bool
}

// line prints text, or with --json, value.
func (p *printer) line(value any, text string) error {
	if p.json {
		return p.encode(value)
	}
	_, err := fmt.Fprintln(p.w, escape(text, goEscape))
	return err
}

// encode prints value as one line of JSON.
func (p *printer) encode(value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(p.w, escape(string(data), jsonEscape)) // Marshal lets some controls through
	return err
}

type tableRow interface{ cells() []string }

// printTable prints a table, or with --json, an array.
func printTable[Row tableRow](p *printer, columns []string, rows []Row) error {
	if p.json {
		return p.encode(rows)
	}
	lines, widths := [][]string{columns}, make([]int, len(columns))
	for _, row := range rows {
		lines = append(lines, row.cells())
	}
	for _, cells := range lines {
		for i := range cells {
			cells[i] = escape(cells[i], goEscape)
			widths[i] = max(widths[i], runewidth.StringWidth(cells[i])) // some characters take two columns
		}
	}
	var table strings.Builder
	for _, cells := range lines {
		for i := range len(cells) - 1 {
			cells[i] = runewidth.FillRight(cells[i], widths[i])
		}
		table.WriteString(strings.Join(cells, "  ") + "\n")
	}
	_, err := io.WriteString(p.w, table.String())
	return err
}

// escape spells out the characters that a terminal would obey and not show.
// It keeps the two joiners, which emoji and several scripts need.
func escape(text string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) {
			out.WriteRune(r)
		} else {
			out.WriteString(spell(r))
		}
	}
	return out.String()
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") }

func jsonEscape(r rune) (spelled string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		spelled += fmt.Sprintf(`\u%04x`, unit)
	}
	return spelled
}
