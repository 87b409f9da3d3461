package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/report"
)

func TestACommandThatCannotMeasureFailsAtOnce(t *testing.T) {
	t.Setenv("PATH", "")
	dir := t.TempDir()
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"compare", "--systems=aeron-sync"}, "no system is left"},
		{[]string{"compare", "--json", filepath.Join(dir, "missing", "results.json")}, "--json: "},
		{[]string{"wide", "--json", dir}, "--json: "},
		{[]string{"compare", "--runs=0"}, `"--runs" flag: it must be above zero`},
		{[]string{"echo", "--runs=-1"}, `"--runs" flag: it must be above zero`},
		{[]string{"failover", "--runs=0"}, `"--runs" flag: it must be above zero`},
		{[]string{"compare", "--duration=0"}, `"--duration" flag: it must be above zero`},
		{[]string{"wide", "--duration=0"}, `"--duration" flag: it must be above zero`},
		{[]string{"groups", "--groups=0"}, `"--groups" flag: it must be above zero`},
		{[]string{"groups", "--only=nothing"}, `"nothing" is not one of leaders`},
		{[]string{"tablets", "--keys=10"}, "--callers is [1 64 1024]"},
		{[]string{"tablets", "--tablets=0"}, "--tablets is [0]"},
		{[]string{"tablets", "--key-size=2"}, "--key-size is 2"},
		{[]string{"chart", "results.json"}, "chart RESULTS.json OUT.svg"},
	} {
		if _, err := execute(t, c.args...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.args, err, c.want)
		}
	}
}

func TestMavensErrorIsPrintedOnceWithoutColour(t *testing.T) {
	tools := t.TempDir()
	for _, tool := range []string{"java", "javac", "mvn"} {
		if err := os.WriteFile(filepath.Join(tools, tool), []byte("#!/bin/sh\necho '\x1b[0mno such release'\nexit 1\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", tools)
	output, err := execute(t, "compare", "--systems=lockstep,aeron-sync", "--workloads=lone-p50", "--runs=1", "--duration=10ms")
	if err == nil {
		t.Fatal("the failure was not reported")
	}
	if output += err.Error(); strings.Count(output, "no such release") != 1 || strings.Contains(output, "\x1b") {
		t.Errorf("got %q", output)
	}
}

func TestAnInterruptedRunSavesNothing(t *testing.T) {
	dir := t.TempDir()
	fresh, earlier := filepath.Join(dir, "fresh.json"), filepath.Join(dir, "earlier.json")
	if err := os.WriteFile(earlier, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{fresh, earlier} {
		ctx, interrupt := context.WithCancel(t.Context())
		cmd := &cobra.Command{}
		cmd.SetContext(ctx)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		output := outputFlags(cmd)
		err := errors.Join(cmd.Flags().Set("json", path), output(func(ctx context.Context) (report.Results, error) {
			interrupt()
			return report.Results{{Workload: "echo-32", System: "lockstep", Value: 1}}, ctx.Err()
		}))
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := os.Stat(fresh); err == nil {
		t.Error("partial results were saved")
	}
	if kept, _ := os.ReadFile(earlier); string(kept) != "earlier" {
		t.Errorf("an earlier file became %q", kept)
	}
}
