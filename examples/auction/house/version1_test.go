package house

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/service/servicetest"
)

// A cluster at version 1 may hold binaries of any release, so not a byte of its outputs may change.
func TestVersion1IsAsItsReleaseRecordedIt(t *testing.T) {
	recording, err := os.ReadFile("testdata/version1.txt")
	equal(t, "read", err, nil)
	f := newFixture(t, servicetest.AtVersion(1))
	for line := range strings.Lines(string(recording)) {
		if step, want, isStep := strings.Cut(strings.TrimSpace(line), " => "); isStep {
			equal(t, step, f.perform(step), want)
		}
	}
}

// perform returns the outcome of a step of the recording, and then its events.
func (f *fixture) perform(step string) (outcome string) {
	f.t.Helper()
	switch verb, argument, _ := strings.Cut(step, " "); verb {
	case "send":
		msg, err := hex.DecodeString(argument)
		equal(f.t, "decode", err, nil)
		reply, err := f.session.Call(msg)
		if outcome = fmt.Sprintf("reply(%x)", reply); err != nil {
			outcome = fmt.Sprintf("%s(%v)", codeOf(err), err)
		}
	case "wait":
		d, err := time.ParseDuration(argument)
		equal(f.t, "parse", err, nil)
		f.Advance(d)
		outcome = "waited"
	case "snapshot":
		outcome = hex.EncodeToString(store(f.t, 1, f.house().OnTakeSnapshot))
	}
	for _, event := range f.stream.Take() {
		outcome += fmt.Sprintf(" event(%x)", event)
	}
	return outcome
}
