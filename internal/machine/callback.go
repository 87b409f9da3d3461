package machine

import (
	"fmt"
	"runtime/debug"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/service"
)

// errPanicked has fixed text, since a panic's value can hold addresses that
// differ between replicas.
var errPanicked = &service.Error{Code: service.CodePanic, Message: "the service panicked; the nodes' logs have the stack"}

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

// run makes a log callback that has no result.
func (m *Machine) run(name string, callback func()) {
	m.position++
	defer func() {
		if value := recover(); value != nil {
			m.panicked(name, value)
		}
	}()
	callback()
}

// answer makes a callback whose reply or error goes to a client.
func (m *Machine) answer(name string, callback func() ([]byte, error)) (r result) {
	defer func() {
		if value := recover(); value != nil {
			r = m.panicked(name, value)
		}
	}()
	return m.resultOf(callback())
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
			m.log.Error().Str("callback", name).Bytes("stack", debug.Stack()).Msgf("the service panicked: %v", value)
			err = fmt.Errorf("%s panicked: %v", name, value)
		}
	}()
	if err := callback(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// panicked reports a panic, and returns the result for whoever is waiting.
func (m *Machine) panicked(name string, value any) result {
	m.Panics++
	m.log.Error().Str("callback", name).Uint64("position", m.position).Bytes("stack", debug.Stack()).
		Msgf("the service panicked: %v", value)
	return failure(errPanicked)
}

// Started reports whether the log has begun. Until then there is nothing to query.
func (m *Machine) Started() bool { return m.epoch != Epoch{} }

// Query appends the result record of q to dst.
func (m *Machine) Query(dst []byte, from Caller, q []byte) []byte {
	var r result
	if int64(len(q)) > m.limits.MaxMessageSize {
		r = refusal(fmt.Sprintf("a query of %d bytes is past the limit of %d", len(q), m.limits.MaxMessageSize))
	} else {
		r = m.answer("OnQuery", func() ([]byte, error) {
			return m.service.querier.OnQuery(view{m: m}, from, q)
		})
	}
	return wire.AppendRecord(dst, r.kind, r.payload)
}
