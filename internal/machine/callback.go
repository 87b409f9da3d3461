package machine

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/service"
)

// These have fixed text, since a panic's value can hold addresses that differ
// between replicas.
var (
	errUndone        = &service.Error{Code: service.CodePanic, Message: "the service failed on this message, which has changed nothing; the nodes' logs say why"}
	errQueryPanicked = &service.Error{Code: service.CodePanic, Message: "the service panicked; the node's log has the stack"}
)

// Panic is a panic in a log callback. To undo it, replay the log into another
// machine that has Position in its Skip.
type Panic struct {
	Position uint64
	Callback string
	// Value is the panic's value, as text.
	Value string
	Stack []byte
}

func (p *Panic) Error() string {
	return fmt.Sprintf("%s panicked at position %d: %s", p.Callback, p.Position, p.Value)
}

// result is a record for a client. payload may be the service's own buffer.
type result struct {
	kind    wire.Kind
	payload []byte
}

func failure(err error) result {
	kind, payload := wire.EncodeError(err)
	return result{kind, payload}
}

func refusal(reason string) result { return result{wire.Refused, []byte(reason)} }

// Position is that of the last callback.
func (m *Machine) Position() uint64 { return m.position }

// Halted reports whether the machine has run up to Until.
func (m *Machine) Halted() bool { return m.Until != 0 && m.position >= m.Until }

func (m *Machine) findNextSkip() {
	m.nextSkip = 0
	if i, _ := slices.BinarySearch(m.Skip, m.position+1); i < len(m.Skip) {
		m.nextSkip = m.Skip[i]
	}
}

// begin gives a log callback its position, and reports whether it is to run.
// If so, end must follow it.
func (m *Machine) begin(name string) bool {
	if m.position++; m.position == m.nextSkip {
		m.findNextSkip()
		m.emit(Step{Kind: Skipped, Name: name})
		return false
	}
	m.callback, *m.Running = name, m.position
	return true
}

func (m *Machine) end() { *m.Running = 0 }

// run makes the log callback that call describes, and reports whether it ran.
func (m *Machine) run(call Step, callback func()) bool {
	if m.Halted() {
		return false
	}
	m.traceCall(call)
	if !m.begin(call.Name) {
		return false
	}
	callback()
	m.end()
	return true
}

// catchPanic lets a panic of the machine's own go on.
func (m *Machine) catchPanic(err *error) {
	if *m.Running == 0 {
		return
	}
	m.end()
	*err = &Panic{Position: m.position, Callback: m.callback, Value: fmt.Sprint(recover()), Stack: serviceStack()}
}

func (m *Machine) resultOf(reply []byte, err error) result {
	if err == nil && int64(len(reply)) <= m.limits.MaxReplySize {
		return result{wire.Reply, reply}
	}
	return m.failureOf(reply, err)
}

func (m *Machine) failureOf(reply []byte, err error) result {
	if err == nil {
		err = service.Errorf(service.CodeReplyTooLarge,
			"the service ran, but its reply of %d bytes is past the limit of %d", len(reply), m.limits.MaxReplySize)
	}
	return failure(err)
}

// attempt makes a snapshot callback, and turns its panic into an error.
// It touches no state but the logger, so it may run on any goroutine.
func (m *Machine) attempt(name string, callback func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			m.logPanic(name, value)
			err = fmt.Errorf("%s panicked: %v", name, value)
		}
	}()
	if err := callback(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Started reports whether the log has begun. Until then there is nothing to query.
func (m *Machine) Started() bool { return m.epoch != Epoch{} }

// Query appends the result record of q to dst.
func (m *Machine) Query(dst []byte, from Caller, q []byte) []byte {
	var r result
	if int64(len(q)) > m.limits.MaxMessageSize {
		r = refusal(fmt.Sprintf("a query of %d bytes is past the limit of %d", len(q), m.limits.MaxMessageSize))
	} else {
		r = m.answerQuery(from, q)
	}
	return wire.AppendRecord(dst, r.kind, r.payload)
}

func (m *Machine) answerQuery(from Caller, q []byte) (r result) {
	defer func() {
		if value := recover(); value != nil {
			m.logPanic("OnQuery", value)
			r = failure(errQueryPanicked)
		}
	}()
	return m.resultOf(m.service.querier.OnQuery(view{m: m}, from, q))
}

// serviceStack returns the frames of a panic that are the service's: from the
// panic back to the machine's call. A deferred function calls it.
func serviceStack() []byte {
	stack := debug.Stack()
	if _, frames, found := bytes.Cut(stack, []byte("\npanic(")); found {
		_, frames, _ = bytes.Cut(frames, []byte("\n\t"))
		_, stack, _ = bytes.Cut(frames, []byte("\n"))
	}
	if end := bytes.Index(stack, []byte("internal/machine.(*Machine).")); end > 0 {
		if line := bytes.LastIndexByte(stack[:end], '\n'); line > 0 {
			return stack[:line]
		}
	}
	return stack
}

func (m *Machine) logPanic(callback string, value any) {
	m.log.Error().Str("callback", callback).Bytes("stack", serviceStack()).Msgf("the service panicked: %v", value)
}
