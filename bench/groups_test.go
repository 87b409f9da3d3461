package main

import (
	"path/filepath"
	"runtime"
	"testing"
)

func TestGroupsMeasuresEveryPart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "groups.json")
	output := bench(t, "groups", "--groups=5", "--runs=1", "--duration=50ms", "--replay-messages=101", "--move-mib=2", "--json", path)
	workloads := []string{
		"create/calls", "cold-start/leaders", "cold-start/at-first/most-led", "failover/calls",
		"speed-up/replay", "heavy-2/live", "busy-64/calls/syncs", "busy-8/flood", "lone-all/p50", "move/time", "move/pause",
	}
	if runtime.GOOS == "linux" {
		workloads = append(workloads, "idle-0/cpu", "idle-5/memory", "idle-5/sent")
	}
	expectFigures(t, path, output, workloads, []string{"lockstep"})
}
