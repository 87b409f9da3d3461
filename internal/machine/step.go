package machine

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// StepKind says what a [Step] is, and so which of its fields count.
type StepKind uint8

// The kinds of step. All but the first are outputs.
const (
	Called       StepKind = iota // Name: the callback. Session, or Timer and Deadline. Data: its input.
	Skipped                      // Name: the callback, which was left out.
	Replied                      // Session, Data.
	Rejected                     // Session. Name: the error's code, if any. Data: its text.
	Published                    // Name: the topic. Data.
	Sent                         // Session, Data.
	Scheduled                    // Timer, Deadline, Data.
	Rescheduled                  // Timer, Deadline.
	Cancelled                    // Timer.
	Subscribed                   // Session. Name: the topic.
	Unsubscribed                 // Session. Name: the topic.
	TimeoutSet                   // Session. Name: the timeout.
	Closed                       // Session. Name: the reason.
)

// Step is a log callback that is about to run, or an output.
type Step struct {
	Kind StepKind
	// Position and Time are the callback's.
	Position uint64
	Time     time.Time

	Name     string
	Session  service.SessionID
	Timer    timers.ID
	Deadline time.Time
	// Data is read-only, and valid while Trace runs. A message's is the very
	// slice that the service gets.
	Data []byte
}

func (m *Machine) trace(step Step) {
	step.Position, step.Time = m.position, m.now
	m.Trace(step)
}

func (m *Machine) traceCall(call Step) {
	if m.Trace != nil {
		call.Position, call.Time = m.position+1, m.now
		m.Trace(call)
	}
}

func (m *Machine) traceResult(s *Session, r result) {
	if r.kind == wire.Reply {
		m.trace(Step{Kind: Replied, Session: s.id, Data: r.payload})
		return
	}
	err := wire.DecodeError(r.kind, r.payload)
	m.trace(Step{Kind: Rejected, Session: s.id, Name: service.CodeOf(err), Data: []byte(err.Error())})
}

// String describes the step on one line, without its position and time.
func (s Step) String() string {
	data, deadline := Quote(s.Data), s.Deadline.UTC().Format(time.RFC3339Nano)
	switch s.Kind {
	case Called:
		return s.Name + s.describeInput(data, deadline)
	case Skipped:
		return s.Name + " is left out"
	case Replied:
		return fmt.Sprintf("reply to session %d: %s", s.Session, data)
	case Rejected:
		return fmt.Sprintf("error %q to session %d: %s", s.Name, s.Session, data)
	case Published:
		return fmt.Sprintf("publish to %q: %s", s.Name, data)
	case Sent:
		return fmt.Sprintf("send to session %d: %s", s.Session, data)
	case Scheduled:
		return fmt.Sprintf("schedule timer %d for %s: %s", s.Timer, deadline, data)
	case Rescheduled:
		return fmt.Sprintf("reschedule timer %d for %s", s.Timer, deadline)
	case Cancelled:
		return fmt.Sprintf("cancel timer %d", s.Timer)
	case Subscribed:
		return fmt.Sprintf("subscribe session %d to %q", s.Session, s.Name)
	case Unsubscribed:
		return fmt.Sprintf("unsubscribe session %d from %q", s.Session, s.Name)
	case TimeoutSet:
		return fmt.Sprintf("set the timeout of session %d to %s", s.Session, s.Name)
	default:
		return fmt.Sprintf("close session %d: %q", s.Session, s.Name)
	}
}

func (s Step) describeInput(data, deadline string) string {
	switch {
	case s.Timer != 0:
		return fmt.Sprintf(" of timer %d, due %s: %s", s.Timer, deadline, data)
	case s.Session == 0:
		return ""
	case s.Data == nil:
		return fmt.Sprintf(" of session %d", s.Session)
	default:
		return fmt.Sprintf(" of session %d: %s", s.Session, data)
	}
}

// Quote shows the start of some bytes: as quoted text if they are text, or else in hex.
func Quote(data []byte) string {
	const limit = 512
	shown, more := data[:min(len(data), limit)], ""
	if len(data) > limit {
		more = fmt.Sprintf("... (%d bytes)", len(data))
	}
	if !utf8.Valid(data) || bytes.ContainsFunc(shown, func(r rune) bool { return r < '\t' }) {
		return fmt.Sprintf("0x%x%s", shown, more)
	}
	return strconv.Quote(string(shown)) + more
}
