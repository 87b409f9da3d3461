// Package ledger is the service of a fault run. It checks nothing: it publishes a
// record of each callback, so that checkers outside the cluster can judge them.
package ledger

import (
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

type ledger struct {
	Index, Digest uint64
	Registers     [Registers]uint64

	ballast int
}

func (l *ledger) publish(c service.Cluster, r Record) []byte {
	l.Index++
	r.Index, r.Time = l.Index, c.Time().UnixNano()
	l.Digest = r.digestAfter(l.Digest ^ c.Rand().Uint64())
	r.Digest = l.Digest
	encoded := Encode(r)
	c.Publish(Topic, encoded)
	return encoded
}

func (l *ledger) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	request, err := Decode[Request](msg)
	if err != nil {
		return nil, err
	}
	r, deadline := Record{Request: request}, c.Time().Add(request.After)
	switch r.Op {
	case Swap:
		r.Result, l.Registers[r.Register] = l.Registers[r.Register], r.Value
	case Read:
		r.Result = l.Registers[r.Register]
	case Schedule:
		r.Result, r.Deadline = uint64(c.Timers().Schedule(deadline, nil)), deadline.UnixNano()
	case Reschedule:
		if c.Timers().Reschedule(r.Timer, deadline) {
			r.Result, r.Deadline = 1, deadline.UnixNano()
		}
	case Cancel:
		if c.Timers().Cancel(r.Timer) {
			r.Result = 1
		}
	}
	reply := l.publish(c, r)
	if r.Op == Echo {
		s.Send(reply)
	}
	return reply, nil
}

func (l *ledger) OnTimerEvent(c service.Cluster, t timers.Timer) {
	l.publish(c, Record{Op: Fired, Timer: t.ID, Deadline: t.Deadline.UnixNano()})
}

func (l *ledger) OnNewLeader(c service.Cluster, term uint64) {
	l.publish(c, Record{Op: NewLeader, Result: term})
}

func (l *ledger) OnSessionClose(c service.Cluster, s service.Session, reason service.CloseReason) {
	l.publish(c, Record{Op: Closed, Result: s.ID(), Reason: string(reason)})
}

func (l *ledger) OnQuery(v service.View, _ service.Caller, q []byte) ([]byte, error) {
	request, err := Decode[Request](q)
	if err != nil {
		return nil, err
	}
	return Encode(Record{Request: request, Index: l.Index, Digest: l.Digest, Time: v.Time().UnixNano(), Result: l.Registers[request.Register]}), nil
}
