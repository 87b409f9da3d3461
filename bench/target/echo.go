package target

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// EchoService runs [Echo].
var EchoService = Service{Role: "echo", New: func() service.ClusteredService { return &Echo{} }}

// Echo replies with each message, and counts them so that every replica can be
// shown to have kept up. A query returns the count, unless it is [tallyQuery].
type Echo struct {
	Count uint64

	// These are of this instance alone: no snapshot carries them.
	callbacks, snapshots uint64
}

func (e *Echo) OnSessionMessage(_ service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	e.count()
	return msg, nil
}

func (e *Echo) OnQuery(_ service.View, _ service.Caller, q []byte) ([]byte, error) {
	if string(q) == tallyQuery {
		return binary.Append(nil, binary.LittleEndian, Tally{Count: e.Count, Callbacks: e.callbacks, Snapshots: e.snapshots})
	}
	return binary.LittleEndian.AppendUint64(nil, e.Count), nil
}

// OnTimerEvent counts a timer as it does a message.
func (e *Echo) OnTimerEvent(service.Cluster, timers.Timer) { e.count() }

func (e *Echo) count() {
	e.Count++
	e.callbacks++
}

func (e *Echo) OnTakeSnapshot(w *snapshot.Writer) error { return e.Capture()(w) }

// Capture begins a snapshot. It serves the Freeze of a service that embeds Echo.
func (e *Echo) Capture() func(*snapshot.Writer) error {
	e.snapshots++
	count := e.Count
	return func(w *snapshot.Writer) error { return binary.Write(w, binary.LittleEndian, count) }
}

func (e *Echo) OnLoadSnapshot(r *snapshot.Reader) error {
	return binary.Read(r, binary.LittleEndian, &e.Count)
}
