package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// mutation takes a safeguard out of a copy of one file. The product has no switch for it.
type mutation struct {
	name, file, old, new string
	// checkers are those whose finding shows that this very safeguard is missed.
	checkers string
}

var mutations = []mutation{
	{
		// The member forgets what it has had, so what a client resends is applied again.
		"de-duplication", "internal/machine/requests.go",
		"m.consume(s, requests[min(received-batch.Offset, uint64(len(requests))):])", "m.consume(s, requests)",
		"applied once",
	},
	{
		"epoch fencing", "internal/machine/epoch.go",
		"func (m *Machine) follows(entry *fb.EntryT) bool {", "func (m *Machine) follows(entry *fb.EntryT) bool {\nif entry.Marker != nil || m.Started() {\nreturn true\n}",
		"fencing",
	},
	{
		"the log's sync", "internal/raft/wal/disk.go",
		"flag |= syncedWrites", "flag |= 0",
		"durable,linearizable",
	},
	{
		// The snapshot says that every result has been acknowledged.
		"the outbox in the snapshot", "internal/outbox/results.go",
		"func (r *Results) Save(w *fields.Writer) {", "func (r *Results) Save(w *fields.Writer) {\nr = &Results{Queue: At(r.End()), first: r.count, count: r.count}",
		"delivered once",
	},
}

func moduleRoot(ctx context.Context) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find the source: %w: run this inside the repository", err)
	}
	return strings.TrimSpace(string(root)), nil
}

func (m mutation) apply(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err == nil && strings.Count(string(source), m.old) != 1 {
		err = fmt.Errorf("%s no longer has exactly one %q: update the mutation", m.file, m.old)
	}
	return strings.Replace(string(source), m.old, m.new, 1), err
}

// build returns the path of a runner whose members lack the safeguard.
func (m mutation) build(ctx context.Context, root, scratch string) (string, error) {
	mutated, overlay, binary := filepath.Join(scratch, "mutated.txt"), filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "faultrun")
	source, err := m.apply(root)
	if err != nil {
		return "", err
	}
	replace, _ := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, m.file): mutated}}) // it is only strings
	if err := errors.Join(os.WriteFile(mutated, []byte(source), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-overlay", overlay, "-o", binary, "./internal/cmd/faultrun")
	build.Dir, build.Stderr = root, os.Stderr
	return binary, build.Run()
}

// hunt runs seeds until one of the mutation's checkers objects, and returns what that said.
func (m mutation) hunt(ctx context.Context, root string) (finding string, err error) {
	scratch, err := os.MkdirTemp(*dir, "mutant-")
	if err == nil {
		scratch, err = filepath.Abs(scratch)
	}
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	binary, err := m.build(ctx, root, scratch)
	if err != nil {
		return "", err
	}
	run := exec.CommandContext(ctx, binary, "-seeds", *seeds, "-parallel", strconv.Itoa(*parallel), "-storm", storm.String(), "-faults", *only, "-dir", scratch, "-stop-at", m.checkers)
	output, _ := run.Output() // it is meant to fail
	if found := regexp.MustCompile(`(?m)^stopped at (.*)`).FindSubmatch(output); found != nil {
		return string(found[1]), nil
	}
	return "", fmt.Errorf("no checker of %q noticed that %s was taken out", m.checkers, m.name)
}

func runMutants(ctx context.Context) error {
	root, err := moduleRoot(ctx)
	if err != nil {
		return err
	}
	for _, m := range mutations {
		if finding, missed := m.hunt(ctx, root); missed != nil {
			err = errors.Join(err, missed)
		} else {
			fmt.Printf("without %s: caught at %s\n", m.name, finding)
		}
	}
	return err
}
