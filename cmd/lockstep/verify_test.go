package main

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/replica"
)

func TestOutputsThatDifferAreNeverExcusedAsEncoding(t *testing.T) {
	err := judge([]admin.Verification{
		{Member: 1, Verified: replica.Verified{Outputs: "a", State: "x"}},
		{Member: 2, Verified: replica.Verified{Outputs: "b", Error: "the snapshot failed"}},
		{Member: 3, Verified: replica.Verified{Outputs: "a", State: "y"}},
		{Member: 4, Verified: replica.Verified{Error: "it is down"}},
	})
	if err == nil || !strings.Contains(err.Error(), "outputs (members 1, 3 against member 2)") || strings.Contains(err.Error(), "encoding") {
		t.Fatal(err)
	}
}
