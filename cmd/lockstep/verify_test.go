package main

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/admin"
)

func TestOutputsThatDifferAreNeverExcusedAsEncoding(t *testing.T) {
	err := judge([]admin.Verification{
		{Member: 1, Outputs: "a", State: "x"},
		{Member: 2, Outputs: "b", Error: "the snapshot failed"},
		{Member: 3, Outputs: "a", State: "y"},
		{Member: 4, Error: "it is down"},
	})
	if err == nil || !strings.Contains(err.Error(), "outputs (members 1, 3 against member 2)") || strings.Contains(err.Error(), "encoding") {
		t.Fatal(err)
	}
}
