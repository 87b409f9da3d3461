package main

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestBadInputIsRefusedByName(t *testing.T) {
	for name, bad := range map[string]string{"faults": "kill,nope", "stop-at": "nope", "storm": "0s", "parallel": "0", "dir": os.Args[0]} {
		f := flag.Lookup(name)
		if err := f.Value.Set(bad); err != nil {
			t.Fatal(err)
		}
		if _, err := checkInput(nil); err == nil || !strings.HasPrefix(err.Error(), "-"+name) {
			t.Errorf("-%s %s: %v", name, bad, err)
		}
		_ = f.Value.Set(f.DefValue)
	}
	if _, err := checkInput([]string{"7"}); err == nil {
		t.Error("a stray argument was accepted")
	}
}

func TestNamesMayHaveSpacesAndCapitals(t *testing.T) {
	want := []string{"power cut", "bridge"}
	if got, err := parseNames("Power Cut, BRIDGE", "fault", want); !slices.Equal(got, want) {
		t.Error(got, err)
	}
}
