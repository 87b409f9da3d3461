package main

import (
	"regexp"
	"strings"
	"testing"
)

// So short a run has not levelled off, so the verdicts on growth and rate are left to package strain's test and to full runs.
func TestSoakAndOverloadReportEveryFigure(t *testing.T) {
	for command, summary := range map[string]string{
		"soak":     `[1-9]\d* short sessions; [1-9]\d* events read slowly`,
		"overload": `[1-9]\d* offered by 10, \d+ applied`,
	} {
		output, err := execute(t, command, "--duration=400ms")
		if !regexp.MustCompile(summary).MatchString(output) || strings.Count(output, "\ndescriptors ") != 3 {
			t.Errorf("%s: %v\n%s", command, err, output)
		}
	}
}

func TestHandoverRestartsTheLeaderAndFailsNoCall(t *testing.T) {
	if output := bench(t, "handover", "--runs=1"); !strings.Contains(output, "the leader's restart") || !strings.Contains(output, "none of") {
		t.Errorf("got %q", output)
	}
}
