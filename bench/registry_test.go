package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRegistryMeasuresLockstepAndSkipsConsulWhereItIsAbsent(t *testing.T) {
	t.Setenv("PATH", "")
	path := filepath.Join(t.TempDir(), "registry.json")
	output := bench(t, "registry", "--instances", "200", "--subscribers", "20", "--duration", "50ms", "--json", path)
	expectFigures(t, path, output, []string{"lookups", "stale-lookups", "registrations", "heartbeats", "push-spread-p99", "push-all-p99", "push-beating-p99"}, []string{"lockstep"})
	if !strings.Contains(output, "skipping Consul") {
		t.Errorf("nothing says that Consul was skipped:\n%s", output)
	}
}
