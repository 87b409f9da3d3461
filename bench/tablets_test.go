package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTabletsMeasuresTheStoreAndEtcdIfItIsThere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tablets.json")
	output := bench(t, "tablets", "--keys=100", "--callers=1,8", "--tablets=1,2", "--runs=1", "--duration=50ms", "--json", path)
	systems := []string{"tablets-1", "tablets-2"}
	if _, err := exec.LookPath("etcd"); err == nil {
		systems = append(systems, "etcd")
	} else if !strings.Contains(output, "skipping etcd") {
		t.Errorf("nothing says that etcd was skipped:\n%s", output)
	}
	expectFigures(t, path, output, []string{"put-1", "get-1/p50", "put-8/p99", "get-8"}, systems)
}
