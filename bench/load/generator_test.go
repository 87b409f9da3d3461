package load

import (
	"context"
	"testing"
	"time"
)

// mirror is a subject that answers at once, with what reply makes of each message.
type mirror struct {
	reply  func(msg []byte) []byte
	handle func([]byte, error)
}

func (m *mirror) Pipeline(handle func([]byte, error)) Pipeline {
	m.handle = handle
	return m
}

func (m *mirror) Send(_ context.Context, msg []byte) error {
	m.handle(m.reply(msg), nil)
	return nil
}

func (*mirror) Flush(context.Context) error                 { return nil }
func (*mirror) AwaitReplicas(context.Context, uint64) error { return nil }
func (*mirror) Measure(run func() error) error              { return run() }

func TestARepeatedReplyFailsTheRun(t *testing.T) {
	var first []byte
	g := NewGenerator(&mirror{reply: func(msg []byte) []byte {
		if first == nil {
			first = msg
		}
		return first
	}})
	if err := g.Burst(t.Context(), 32, 2); err == nil {
		t.Fatal("the wrong reply went unnoticed")
	}
}

func TestAStallCountsAgainstEveryMessageThatItDelays(t *testing.T) {
	const stall = 50 * time.Millisecond
	wait := stall
	g := NewGenerator(&mirror{reply: func(msg []byte) []byte {
		time.Sleep(wait)
		wait = 0
		return msg
	}})
	latency, err := g.Paced(t.Context(), 32, 10_000, Period{Measured: stall})
	if err != nil || g.Sent() != 500 || latency.P50 < stall/3 {
		t.Fatalf("sent %d, with %+v (%v)", g.Sent(), latency, err)
	}
}
