// Package tablet is the service that holds one range of one table.
//
// A tablet decides in its own log which keys it serves and under which schema, and turns
// away every other request. So a client's map can be out of date without harm.
package tablet

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// statsDelay is how long a tablet gathers changes before it publishes its size.
const statsDelay = 100 * time.Millisecond

// phase is how far a tablet is in its life. It only rises.
type phase uint8

const (
	blank phase = iota
	serving
	retired
)

// header is the part of a tablet whose size does not grow with its data.
type header struct {
	Phase  phase         `json:"phase"`
	Range  schema.Range  `json:"range"`
	Layout schema.Layout `json:"layout"`
	// Move is the latest move in which the tablet has had a part, and Export or Import is
	// that part while it lasts.
	Move   uint64    `json:"move"`
	Export exporting `json:"export"`
	Import importing `json:"import"`
	// StatsDue means that a timer is set.
	StatsDue bool `json:"stats_due"`
}

type tablet struct {
	header
	rows    btree.Map[string, string]
	bytes   int64 // of the keys and rows
	memory  memory
	changes changes
	scratch []byte
}

// New returns a tablet that serves nothing until the coordinator gives it a range.
func New() service.ClusteredService { return &tablet{} }

// OnSessionMessage implements [service.ClusteredService].
func (t *tablet) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	switch op, body := protocol.Split(msg); op {
	case protocol.OpWrite:
		result, err := t.write(c, body)
		if err != nil {
			return nil, err
		}
		t.scratch = result.Append(t.scratch[:0])
		return t.scratch, nil
	case protocol.OpStats:
		return t.stats(), nil
	case protocol.OpControl, protocol.OpImport:
		if err := schema.RequireCoordinator(s); err != nil {
			return nil, err
		}
		progress, err := t.obey(op, body)
		if err != nil {
			return nil, err
		}
		t.publishSoon(c)
		return protocol.ToJSON(progress), nil
	default:
		return nil, service.Errorf(schema.CodeInvalid, "a tablet has no message of type %d", op)
	}
}

// OnQuery implements [service.Querier].
func (t *tablet) OnQuery(_ service.View, from service.Caller, q []byte) ([]byte, error) {
	switch op, body := protocol.Split(q); op {
	case protocol.OpRead:
		return t.read(body)
	case protocol.OpStats:
		return t.stats(), nil
	case protocol.OpExport:
		if err := schema.RequireCoordinator(from); err != nil {
			return nil, err
		}
		return t.export(body)
	default:
		return nil, service.Errorf(schema.CodeInvalid, "a tablet has no query of type %d", op)
	}
}

// OnTimerEvent implements [service.ClusteredService].
func (t *tablet) OnTimerEvent(c service.Cluster, _ timers.Timer) {
	t.StatsDue = false
	c.Publish(protocol.StatsTopic, t.stats())
}

// publishSoon spares the coordinator from polling, so that an idle tablet costs it nothing.
func (t *tablet) publishSoon(c service.Cluster) {
	if !t.StatsDue {
		t.StatsDue = true
		c.Timers().Schedule(c.Time().Add(statsDelay), nil)
	}
}

func (t *tablet) stats() []byte {
	stats := protocol.Stats{Range: t.Range, Rows: t.rows.Len(), Bytes: t.bytes, Moving: t.moving()}
	if stats.Rows >= 2 {
		middle, _, _ := t.rows.GetAt(stats.Rows / 2)
		stats.Middle = schema.Key(middle)
	}
	return protocol.ToJSON(stats)
}

// admit refuses a key that the tablet does not serve.
func (t *tablet) admit(key string) error {
	if t.Phase != serving || !t.Range.Contains(key) {
		return service.Errorf(protocol.CodeWrongTablet, "the tablet does not serve this key")
	}
	return nil
}

// checkVersion refuses a request that was made under another schema than the tablet's.
func (t *tablet) checkVersion(version uint64) error {
	if version == t.Layout.Version {
		return nil
	}
	code := protocol.CodeStaleSchema
	if version > t.Layout.Version {
		code = protocol.CodeCatchingUp
	}
	return service.Errorf(code, "the request has version %d of the schema, and the tablet has %d", version, t.Layout.Version)
}
