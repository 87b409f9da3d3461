package main

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// echo replies with each message, and counts them so that every replica can be
// shown to have kept up.
type echo struct{ count uint64 }

func newEcho() service.ClusteredService { return &echo{} }

func (e *echo) OnSessionMessage(_ service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	e.count++
	return msg, nil
}

func (e *echo) OnQuery(service.View, service.Caller, []byte) ([]byte, error) {
	return binary.LittleEndian.AppendUint64(nil, e.count), nil
}

func (*echo) OnTimerEvent(service.Cluster, timers.Timer) {}

func (e *echo) OnTakeSnapshot(w *snapshot.Writer) error {
	return binary.Write(w, binary.LittleEndian, e.count)
}

func (e *echo) OnLoadSnapshot(r *snapshot.Reader) error {
	return binary.Read(r, binary.LittleEndian, &e.count)
}
