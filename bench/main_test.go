package main

import (
	"context"
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
)

func TestMain(m *testing.M) {
	runAsNode()
	os.Exit(m.Run())
}

func execute(t *testing.T, args ...string) (output string, err error) {
	t.Helper()
	var printed strings.Builder
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(&printed)
	root.SetErr(&printed)
	err = root.ExecuteContext(t.Context())
	return printed.String(), err
}

// bench runs a command that must succeed, and leave no temporary file.
func bench(t *testing.T, args ...string) string {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	output, err := execute(t, args...)
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return output
}

func expectFigures(t *testing.T, path, output string, workloads, systems []string) {
	t.Helper()
	results, err := report.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, workload := range workloads {
		for _, system := range systems {
			if !strings.Contains(output, "\n"+workload+" ") || !slices.ContainsFunc(results, func(r report.Result) bool {
				return r.Workload == workload && r.System == system && r.Value > 0 && r.Unit != ""
			}) {
				t.Errorf("no figure for %s on %s in %v\n%s", workload, system, results, output)
			}
		}
	}
}

func TestCompareMeasuresTheGoSystemsAndSkipsAeronWithoutJava(t *testing.T) {
	t.Setenv("PATH", "")
	workloads := []string{"echo-32", "echo-256", "lone-p50", "paced-p99"}
	if runtime.GOOS == "linux" {
		workloads = append(workloads, "peak-memory")
	}
	results, chart := filepath.Join(t.TempDir(), "results.json"), filepath.Join(t.TempDir(), "chart.svg")
	output := bench(t, "compare", "--runs=1", "--duration=30ms", "--json", results, "--workloads", strings.Join(workloads, ","))
	if !strings.Contains(output, "skipping Aeron") {
		t.Errorf("nothing says that Aeron was skipped:\n%s", output)
	}
	expectFigures(t, results, output, workloads, []string{"lockstep", "hashicorp-raft", "dragonboat-plain"})

	bench(t, "chart", results, chart)
	svg, _ := os.ReadFile(chart)
	var parsed struct {
		Panels []struct{} `xml:"g"`
	}
	if err := xml.Unmarshal(svg, &parsed); err != nil || len(parsed.Panels) != len(workloads) {
		t.Errorf("the chart has %d panels (%v)", len(parsed.Panels), err)
	}
}

func TestIdleCPUIsMeasured(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs Linux")
	}
	results := filepath.Join(t.TempDir(), "results.json")
	output := bench(t, "compare", "--systems=lockstep", "--workloads=idle-cpu", "--duration=200ms", "--json", results)
	expectFigures(t, results, output, []string{"idle-cpu"}, []string{"lockstep"})
}

func TestWideMeasuresEachSmallWorkload(t *testing.T) {
	figures := []string{
		"call-1/rate", "sessions-100/rate", "large-message-6554/rate", "query-1/rate", "stale-query-1/rate",
		"echo-32/rate", "tls-echo-32/rate", "lone-32/p50", "tls-lone-32/p50", "gateway-call-1/rate", "gateway-query-1/rate",
		"topic-100/rate", "auction-100/rate", "timers-100000/fire", "snapshot-100/pause",
		"restart-100000/time", "restart-100000/replay", "catch-up-200000/time", "idle-catch-up-200000/time",
		"replay-50000/rate", "panic-10/pause-3MiB-log",
	}
	results := filepath.Join(t.TempDir(), "results.json")
	output := bench(t, "wide", "--small", "--duration=30ms", "--json", results)
	expectFigures(t, results, output, figures, []string{"lockstep"})
}

func TestAFloodFailsOnceAReplicaHasLoadedASnapshot(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := target.With(ctx, target.EchoService, func(cluster *target.Target) error {
		d, period := cluster.Driver(), load.Period{Measured: 10 * time.Millisecond}
		if _, err := d.Flood(ctx, 32, period); err != nil {
			t.Fatal(err)
		}
		if err := cluster.RestartFromSnapshots(ctx, d.Sent()); err != nil {
			t.Fatal(err)
		}
		_, err := d.Flood(ctx, 32, period)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "loaded a snapshot") {
		t.Errorf("got %v", err)
	}
}

func TestFailoverSaysWhatItMeasured(t *testing.T) {
	if output := bench(t, "failover", "--runs=1"); !strings.Contains(output, "killed leader to the next reply (runs: 1): median") {
		t.Errorf("got %q", output)
	}
}

func TestEveryProcessWritesAProfile(t *testing.T) {
	dir := t.TempDir()
	bench(t, "echo", "--runs=1", "--duration=30ms", "--cpuprofile", dir)
	for _, process := range []string{"client", "leader", "follower1", "follower2"} {
		if info, err := os.Stat(filepath.Join(dir, "echo-32-"+process+".pprof")); err != nil || info.Size() == 0 {
			t.Errorf("the %s has no profile (%v)", process, err)
		}
	}
}

func TestAnUnknownNameIsRefusedWithTheChoices(t *testing.T) {
	if _, err := execute(t, "compare", "--systems=etcd"); err == nil || !strings.Contains(err.Error(), "aeron-sync") {
		t.Errorf("got %v", err)
	}
}
