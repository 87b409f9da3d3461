// Package testservice is a service for the framework's own tests. It does what
// each message says, and keeps a trace of its callbacks.
package testservice

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// Script runs messages such as "add 1; publish news hello", and replies with the
// output of the last command. A timer's payload is run in the same way, with
// "," for ";".
type Script struct {
	Total int
	// Trace has a line for each callback but OnSessionMessage, and for each "note".
	Trace []string
	// SnapshotFault is "fail" or "panic" to make OnTakeSnapshot do that.
	SnapshotFault string
}

// New returns an empty Script.
func New() service.ClusteredService { return &Script{} }

func (s *Script) note(format string, args ...any) {
	s.Trace = append(s.Trace, fmt.Sprintf(format, args...))
}

func (s *Script) OnStart(service.Cluster) { s.note("start") }

func (s *Script) OnNewLeader(_ service.Cluster, term uint64) { s.note("leader %d", term) }

func (s *Script) OnSessionOpen(_ service.Cluster, session service.Session) {
	s.note("open %d", session.ID())
	session.Send([]byte("welcome"))
}

func (s *Script) OnSessionClose(_ service.Cluster, session service.Session, reason service.CloseReason) {
	s.note("close %d: %s", session.ID(), reason)
}

// OnWatch keeps the topic "private" for leader tasks.
func (s *Script) OnWatch(_ service.Cluster, session service.Session, topic string) error {
	if topic == "private" && !session.IsLeaderTask() {
		return service.Errorf("FORBIDDEN", "not for you")
	}
	return nil
}

func (s *Script) OnSessionMessage(c service.Cluster, session service.Session, msg []byte) (reply []byte, err error) {
	for command := range strings.SplitSeq(string(msg), "; ") {
		if reply, err = s.run(c, session, command); err != nil {
			break
		}
	}
	return reply, err
}

func (s *Script) OnTimerEvent(c service.Cluster, t timers.Timer) {
	for command := range strings.SplitSeq(string(t.Payload), ", ") {
		_, _ = s.run(c, nil, command)
	}
}

// OnQuery answers "total", "time", "task", "trace" and "panic".
func (s *Script) OnQuery(v service.View, from service.Caller, q []byte) ([]byte, error) {
	switch string(q) {
	case "total":
		return fmt.Append(nil, s.Total), nil
	case "time":
		return v.Time().MarshalText()
	case "task":
		return fmt.Append(nil, from.IsLeaderTask()), nil
	case "trace":
		return []byte(strings.Join(s.Trace, "\n")), nil
	case "panic":
		panic("as asked")
	default:
		return nil, service.Errorf("UNKNOWN", "no such query")
	}
}

func (s *Script) OnTakeSnapshot(w *snapshot.Writer) error {
	switch s.SnapshotFault {
	case "fail":
		return errors.New("as asked")
	case "panic":
		panic("as asked")
	default:
		return json.NewEncoder(w).Encode(s)
	}
}

func (s *Script) OnLoadSnapshot(r *snapshot.Reader) error { return json.NewDecoder(r).Decode(s) }

func (s *Script) run(c service.Cluster, session service.Session, command string) ([]byte, error) {
	verb, rest, _ := strings.Cut(command, " ")
	first, tail, _ := strings.Cut(rest, " ")
	number, _ := strconv.Atoi(first)
	duration, _ := time.ParseDuration(first)
	switch verb {
	case "echo":
		return []byte(rest), nil
	case "bytes":
		return make([]byte, number), nil
	case "add":
		s.Total += number
		return fmt.Append(nil, s.Total), nil
	case "time":
		return c.Time().MarshalText()
	case "draw":
		return fmt.Append(nil, c.NextID(), c.Position(), c.Rand().Uint64()), nil
	case "note":
		s.note("%s", rest)
	case "log":
		c.Log().Info().Msg(rest)
	case "fail":
		return nil, service.Errorf(first, "%s", tail)
	case "panic":
		panic(&number)
	case "snapshots":
		s.SnapshotFault = first
	case "publish":
		c.Publish(first, []byte(tail))
	case "publish-total":
		c.Publish(first, fmt.Append(nil, s.Total))
	case "publish-bytes":
		c.Publish(tail, make([]byte, number))
	case "timer":
		return fmt.Append(nil, c.Timers().Schedule(c.Time().Add(duration), []byte(tail))), nil
	case "timers":
		for range number {
			c.Timers().Schedule(c.Time().Add(time.Second), []byte(tail))
		}
	case "cancel":
		return fmt.Append(nil, c.Timers().Cancel(timers.ID(number))), nil
	case "kick":
		if other, ok := c.Session(service.SessionID(number)); ok {
			other.Close("kicked")
		}
	case "sessions":
		var ids []service.SessionID
		for other := range c.Sessions() {
			ids = append(ids, other.ID())
		}
		return fmt.Append(nil, ids), nil
	default:
		return runOnSession(session, verb, rest)
	}
	return nil, nil
}

func runOnSession(session service.Session, verb, rest string) ([]byte, error) {
	switch verb {
	case "send":
		session.Send([]byte(rest))
	case "subscribe":
		session.Subscribe(rest)
	case "unsubscribe":
		session.Unsubscribe(rest)
	case "timeout":
		duration, _ := time.ParseDuration(rest)
		session.SetTimeout(duration)
	case "close":
		session.Close(service.CloseReason(rest))
	case "task":
		return fmt.Append(nil, session.IsLeaderTask()), nil
	default:
		return nil, errors.New("no such command")
	}
	return nil, nil
}
