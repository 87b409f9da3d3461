package main

import (
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/examples/xa/sandbox"
)

func TestXAMeasuresBothWays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "xa.jsonl")
	output, err := execute(t, "xa", "--clients", "2", "--runs", "1", "--duration", "100ms", "--json", path)
	sandbox.Require(t, err)
	expectFigures(t, path, output, []string{"2-clients", "2-clients-p50", "2-clients-p99"}, []string{"uncoordinated", "lockstep"})
}
