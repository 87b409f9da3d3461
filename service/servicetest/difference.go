package servicetest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest/internal/state"
)

const (
	liveName = "the live replica"
	// longData is the length from which the place where two outputs part is shown too.
	longData = 128
)

// difference is the first thing in which a replica is not like the live one.
type difference struct {
	subject, place string
	live, other    string
	on             profile
	// steps is how many had been taken.
	steps int
	// at is the state that was expected, if states differ.
	at mark
	// reordered means that the two hold the same things in another order.
	reordered bool
}

func (d *difference) String() string {
	width := max(len(liveName), len(d.on.name)) + 1
	return fmt.Sprintf("replicas differ in %s, %s\n  on %-*s %s\n  on %-*s %s",
		d.subject, d.place, width, liveName+":", d.live, width, d.on.name+":", d.other)
}

// outputsDiffer is for a replica that gave got, or nothing, in place of item i of the trace.
func outputsDiffer(s *step, i int, got *machine.Step) *difference {
	const nothing = "no more output"
	d := &difference{subject: "an output", place: "in " + s.describe(max(i-1, 0)), live: nothing, other: nothing}
	if got != nil {
		d.other = got.String()
	}
	if i < len(s.trace) {
		d.live = s.trace[i].String()
	}
	if got != nil && i < len(s.trace) {
		d.noteData(s.trace[i].Data, got.Data)
		d.reordered = d.reordered || slices.ContainsFunc(s.trace[i:], func(later machine.Step) bool { return sameOutput(&later, got) })
	}
	return d
}

func answersDiffer(s *step, answer []byte, stack string) *difference {
	show := func(record []byte) (string, []byte) {
		data, err := decodeResult(record)
		if err != nil {
			return fmt.Sprintf("error %q: %v", service.CodeOf(err), err), nil
		}
		return machine.Quote(data), data
	}
	live, liveData := show(s.answer)
	other, otherData := show(answer)
	d := &difference{subject: "an answer", place: "in " + s.describe(0), live: live, other: strings.TrimSpace(other + "\n" + stack)}
	d.noteData(liveData, otherData)
	return d
}

func (d *difference) noteData(live, other []byte) {
	if bytes.Equal(live, other) {
		return
	}
	// Two short numbers may have the same digits by chance.
	d.reordered = len(live) > 20 && slices.Equal(slices.Sorted(slices.Values(live)), slices.Sorted(slices.Values(other)))
	if min(len(live), len(other)) > longData {
		a, b := state.QuoteApart(string(live), string(other))
		d.live, d.other = d.live+"\n    "+a, d.other+"\n    "+b
	}
}

func (rs *replicaSet) statesDiffer(found *state.Difference, at mark, on profile) *difference {
	return &difference{
		subject: found.Path, place: rs.place(at), live: found.A, other: found.B, on: on, steps: at.steps, at: at,
		reordered: slices.ContainsFunc(found.Collections, state.Collection.Reordered),
	}
}

func inputChanged(place string, before, after []byte) error {
	return fmt.Errorf("the service wrote to its input, in %s\n  before: %s\n  after:  %s\n%v", place, machine.Quote(before), machine.Quote(after), inputWritten)
}

// serviceFrames cuts a panic's stack down to the frames between the panic and the machine.
func serviceFrames(stack string) string {
	lines := strings.Split(stack, "\n")
	start := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "panic(") })
	if start < 0 {
		return stack
	}
	lines = lines[start+2:]
	inService := false
	for i := 0; i < len(lines); i += 2 { // a function, then its file
		inMachine := strings.Contains(lines[i], "lockstep/internal/machine.")
		if inMachine && inService {
			return strings.Join(lines[:i], "\n")
		}
		inService = !inMachine && !strings.HasPrefix(lines[i], "runtime.")
	}
	return strings.Join(lines, "\n")
}
