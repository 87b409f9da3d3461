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

// mutation takes a safeguard out of copies of some files. The product has no switch for it.
type mutation struct {
	name string
	// checkers are those whose finding shows that this very safeguard is missed.
	checkers string
	edits    []edit
}

// edit is the one change to a file.
type edit struct{ file, old, new string }

var withoutSyncedWrites = edit{"internal/raft/wal/disk.go", "flag |= syncedWrites", "flag |= 0"}

var mutations = []mutation{
	{"de-duplication", "applied once", []edit{{
		"internal/machine/requests.go", "requests[min(received-batch.Offset, uint64(len(requests))):]", "requests",
	}}},
	{"epoch fencing", "fencing", []edit{{
		"internal/machine/epoch.go", "follows(entry *fb.EntryT) bool {", "follows(entry *fb.EntryT) bool {\nif entry.Marker != nil || m.Started() {\nreturn true\n}",
	}}},
	// So much is lost that a member finds its log damaged, and will not serve from it.
	{"the log's sync", "no crash", []edit{withoutSyncedWrites}},
	// Each write is synced only just before the next, so a member cannot tell that it has lost one.
	{"the sync before a reply", "durable,linearizable", []edit{withoutSyncedWrites, {
		"internal/raft/wal/store.go", "return seg.file.writeSynced(sectors, seg.end)",
		"\nfor _, used := range s.used[max(len(s.used)-2, 0):] {\n_ = used.file.sync()\n}\n_, err := seg.file.WriteAt(sectors, seg.end)\nreturn err\n",
	}}},
	// The snapshot says that every result has been acknowledged.
	{"the outbox in the snapshot", "delivered once", []edit{{
		"internal/outbox/results.go", "Save(w *fields.Writer) {", "Save(w *fields.Writer) {\nr = &Results{Queue: At(r.End()), first: r.count, count: r.count}",
	}}},
}

// tabletMutations are those for -tablets.
var tabletMutations = []mutation{
	{"the seal on a range that is handed over", "linearizable", []edit{{
		"examples/tablets/tablet/rows.go", "t.Export.Stage == sealed", "false",
	}}},
	{"a tablet's memory of writes", "applied once,linearizable", []edit{{
		"examples/tablets/tablet/memory.go", "m.records.Get(writer)", "m.records.Get(0)",
	}}},
}

func moduleRoot(ctx context.Context) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find the source: %w: run this inside the repository", err)
	}
	return strings.TrimSpace(string(root)), nil
}

func (e edit) apply(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, e.file))
	if err == nil && strings.Count(string(source), e.old) != 1 {
		err = fmt.Errorf("%s no longer has exactly one %q: update the mutation", e.file, e.old)
	}
	return strings.Replace(string(source), e.old, e.new, 1), err
}

// build returns the path of a runner whose members lack the safeguard.
func (m mutation) build(ctx context.Context, root, scratch string) (string, error) {
	overlay, binary, copies := filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "faultrun"), map[string]string{}
	for i, e := range m.edits {
		mutated := filepath.Join(scratch, strconv.Itoa(i))
		source, err := e.apply(root)
		if err := errors.Join(err, os.WriteFile(mutated, []byte(source), 0o600)); err != nil {
			return "", err
		}
		copies[filepath.Join(root, e.file)] = mutated
	}
	encoded, _ := json.Marshal(map[string]map[string]string{"Replace": copies}) // it is only strings
	if err := os.WriteFile(overlay, encoded, 0o600); err != nil {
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
	run := exec.CommandContext(ctx, binary, "-seeds", *seeds, "-parallel", strconv.Itoa(*parallel), "-storm", storm.String(), "-faults", *only, "-dir", scratch, "-stop-at", m.checkers,
		"-tablets="+strconv.FormatBool(*tablets))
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
	chosen := mutations
	if *tablets {
		chosen = tabletMutations
	}
	for _, m := range chosen {
		finding, missed := m.hunt(ctx, root)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if missed != nil {
			fmt.Println(missed)
			err = errors.New("a mutation was not caught")
		} else {
			fmt.Printf("without %s: caught at %s\n", m.name, finding)
		}
	}
	return err
}
