package main

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testload"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

// The test binary is also the tool, and the service's binary under the name "journal".
func TestMain(m *testing.M) {
	serve := func() {
		var options []cli.Option
		if kind := os.Getenv("JOURNAL_KIND"); kind != "" {
			options = append(options, cli.WithGroupKind(kind, func(string) service.ClusteredService { return newJournal() }))
		}
		cli.Main(newJournal, options...)
	}
	if testcluster.Role() != "" {
		serve()
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // or each run of the tool takes a second more
	testscript.Main(m, map[string]func(){"lockstep": main, "journal": serve})
}

// journal is testload's. Variables give it a higher version, or snapshots that differ between processes.
type journal struct {
	service.ClusteredService
	service.Querier
}

func newJournal() service.ClusteredService {
	inner := testload.NewJournal()
	querier, _ := inner.(service.Querier)
	return journal{inner, querier}
}

func (journal) Versions() (lowest, highest uint32) {
	version, _ := strconv.ParseUint(os.Getenv("JOURNAL_VERSION"), 10, 32)
	return 1, max(uint32(version), 1)
}

func (journal) OnUpgrade(service.Cluster, uint32, uint32) {}

func (j journal) OnTakeSnapshot(w *snapshot.Writer) error {
	err := j.ClusteredService.OnTakeSnapshot(w)
	if err == nil && os.Getenv("JOURNAL_SLOPPY") != "" {
		_, err = fmt.Fprint(w, os.Getpid())
	}
	return err
}

func TestCommandLines(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("LOCKSTEP_CLUSTER", testcluster.FreeAddresses(1)[0])
		env.Setenv("GORACE", os.Getenv("GORACE"))
		env.Setenv("CR", "\r")
		return nil
	}})
}
