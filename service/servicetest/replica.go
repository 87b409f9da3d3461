package servicetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

const (
	// overwritten is what a reused buffer holds after a step. It prints as text.
	overwritten = '#'
	// panicPrefix begins the machine's log line for a panic.
	panicPrefix = "the service panicked: "
)

// replica is one instance of a service, on a machine of its own.
type replica struct {
	profile

	service service.ClusteredService
	machine *machine.Machine
	buffer  []byte
	// stack is that of the last panic in a query or a snapshot, which the machine only logs.
	stack string
}

// profile is how a replica is treated. No sound service can tell.
type profile struct {
	// name completes "on ...".
	name string
	// suspect is the cause if only this kind of replica differs.
	suspect    *cause
	newService constructor
	// log, if set, gets the service's log.
	log          io.Writer
	skipsQueries bool
	// overwrites its input after each step, as a node reuses its buffers.
	overwrites bool
}

// start returns a replica that has loaded the snapshot, or a new one if that is nil.
func (p profile) start(snapshot []byte) (r *replica, err error) {
	r = &replica{profile: p, service: p.newService()}
	if log := zerolog.New(r).Hook(r); snapshot == nil {
		r.machine, err = machine.New(r.service, log)
	} else {
		r.machine, err = machine.Load(r.service, log, bytes.NewReader(snapshot))
	}
	if err != nil {
		return nil, r.withStack(err)
	}
	r.machine.Replaying = p.log == nil
	return r, nil
}

// Run stamps a line of the log with cluster time.
func (r *replica) Run(line *zerolog.Event, _ zerolog.Level, _ string) {
	if r.machine != nil {
		line.Time(zerolog.TimestampFieldName, r.machine.Progress().Time)
	}
}

// Write takes a line of the machine's log.
func (r *replica) Write(line []byte) (int, error) {
	var fields struct{ Message, Stack string }
	if json.Unmarshal(line, &fields) == nil && strings.HasPrefix(fields.Message, panicPrefix) {
		r.stack = fields.Message + "\n" + serviceFrames(fields.Stack)
	} else if r.log != nil {
		return r.log.Write(line)
	}
	return len(line), nil
}

func (r *replica) withStack(err error) error {
	if err != nil && r.stack != "" {
		return fmt.Errorf("%w\n%s", err, r.stack)
	}
	return err
}

func (r *replica) highestVersion() uint32 {
	_, highest := r.machine.Versions()
	return highest
}

func (r *replica) snapshot() ([]byte, error) { return r.write(r.machine.Capture()) }

func (r *replica) write(capture *machine.Capture) ([]byte, error) {
	var stored bytes.Buffer
	err := capture.Write(&stored)
	return stored.Bytes(), r.withStack(err)
}

// reload returns a replica that has loaded this one's snapshot.
func (r *replica) reload() (*replica, error) {
	snapshot, err := r.snapshot()
	if err != nil {
		return nil, err
	}
	return r.start(snapshot)
}

// run gives the replica its own copy of the step's input, and returns that copy as
// the step left it, and a query's answer.
func (r *replica) run(s *step, skip []uint64, trace func(machine.Step)) (input, answer []byte, err error) {
	if r.overwrites {
		r.buffer = append(r.buffer[:0], s.input...)
		input = r.buffer
		defer func() {
			for i := range input {
				input[i] = overwritten
			}
		}()
	} else {
		input = bytes.Clone(s.input)
	}
	if r.stack = ""; s.from != nil {
		return input, r.machine.Query(nil, *s.from, input), nil
	}
	r.machine.Skip, r.machine.Trace = skip, trace
	if _, err = r.machine.Apply(input); err == nil {
		r.machine.TakeTouched(func(service.SessionID) {})
	}
	return input, nil, err
}

// lead runs a step first, and records its outputs in it.
func (r *replica) lead(s *step, skip []uint64) error {
	var (
		lent     []byte // the input of the latest callback
		call     int    // its place in the trace
		tampered error
	)
	reclaim := func() {
		if lent != nil && tampered == nil && !bytes.Equal(lent, s.trace[call].Data) {
			tampered = inputChanged(s.describe(call), s.trace[call].Data, lent)
		}
		lent = nil
	}
	s.trace = make([]machine.Step, 0, 2)
	input, answer, err := r.run(s, skip, func(traced machine.Step) {
		switch traced.Kind {
		case machine.Called:
			reclaim()
			lent, call = traced.Data, len(s.trace)
		case machine.Replied, machine.Rejected: // from here on the machine may reuse that memory
			reclaim()
		}
		traced.Data = bytes.Clone(traced.Data)
		s.trace = append(s.trace, traced)
	})
	s.answer, s.hash = answer, r.machine.Progress().Hash
	if reclaim(); tampered != nil {
		return tampered
	}
	if !bytes.Equal(input, s.input) {
		return inputChanged(s.describe(len(s.trace)), s.input, input)
	}
	return err
}

// follow runs a step that the live replica has run, and returns how it differs, or nil.
func (r *replica) follow(s *step, skip []uint64) *difference {
	if s.from != nil && r.skipsQueries {
		return nil
	}
	var d *difference
	matched := 0
	_, answer, err := r.run(s, skip, func(traced machine.Step) {
		switch {
		case d != nil:
		case matched < len(s.trace) && sameOutput(&s.trace[matched], &traced):
			matched++
		default:
			d = outputsDiffer(s, matched, new(traced))
		}
	})
	panicked, _ := errors.AsType[*machine.Panic](err)
	switch {
	case d != nil:
	case panicked != nil:
		d = outputsDiffer(s, matched, nil)
		d.other = "panic: " + panicked.Value + "\n" + serviceFrames(string(panicked.Stack))
	case err != nil:
		d = &difference{subject: "outputs", place: "in " + s.describe(0), live: "it ran", other: err.Error()}
	case matched < len(s.trace):
		d = outputsDiffer(s, matched, nil)
	case !bytes.Equal(answer, s.answer):
		d = answersDiffer(s, answer, r.stack)
	case s.from == nil && r.machine.Progress().Hash != s.hash:
		d = &difference{subject: "the use of c.Rand() or c.NextID()", place: "in " + s.describe(len(s.trace)), live: "some number of calls", other: "another number"}
	default:
		return nil
	}
	d.on = r.profile
	return d
}
