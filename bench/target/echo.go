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
// shown to have kept up. Any query returns the count.
type Echo struct{ Count uint64 }

func (e *Echo) OnSessionMessage(_ service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	e.Count++
	return msg, nil
}

func (e *Echo) OnQuery(service.View, service.Caller, []byte) ([]byte, error) {
	return binary.LittleEndian.AppendUint64(nil, e.Count), nil
}

// OnTimerEvent counts a timer as it does a message.
func (e *Echo) OnTimerEvent(service.Cluster, timers.Timer) { e.Count++ }

func (e *Echo) OnTakeSnapshot(w *snapshot.Writer) error {
	return binary.Write(w, binary.LittleEndian, e.Count)
}

func (e *Echo) OnLoadSnapshot(r *snapshot.Reader) error {
	return binary.Read(r, binary.LittleEndian, &e.Count)
}
