package wide

import (
	"encoding/binary"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

const (
	// growMessage makes a hoarder's state larger by a chunk.
	growMessage = "grow"
	chunkSize   = 1 << 20
	// panicMessage makes it panic. It echoes any other.
	panicMessage = "panic"
	// writeTimeQuery asks how long this replica took to write its large snapshot,
	// in nanoseconds. The answer is 0 until it has.
	writeTimeQuery = "write time"
)

var hoarderService = target.Service{Role: "hoarder", New: func() service.ClusteredService { return &hoarder{} }}

// hoarder has a large state that it freezes cheaply, since chunks never change.
type hoarder struct {
	target.Echo

	chunks [][]byte
	// writeTime is a measurement, and no part of the replicated state.
	writeTime atomic.Int64
}

func (h *hoarder) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	switch string(msg) {
	case panicMessage:
		panic("the benchmark asked for it")
	case growMessage:
		var seed [32]byte
		binary.LittleEndian.PutUint64(seed[:], c.Rand().Uint64())
		chunk := make([]byte, chunkSize)
		_, _ = rand.NewChaCha8(seed).Read(chunk) // it never fails
		h.chunks = append(h.chunks, chunk)
	}
	return h.Echo.OnSessionMessage(c, s, msg)
}

func (h *hoarder) OnQuery(v service.View, from service.Caller, q []byte) ([]byte, error) {
	if string(q) == writeTimeQuery {
		return binary.LittleEndian.AppendUint64(nil, uint64(h.writeTime.Load())), nil
	}
	return h.Echo.OnQuery(v, from, q)
}

func (h *hoarder) Freeze() func(*snapshot.Writer) error {
	writeEcho, chunks := h.Capture(), h.chunks
	return func(w *snapshot.Writer) error {
		started := time.Now()
		if err := writeEcho(w); err != nil {
			return err
		}
		for _, chunk := range chunks {
			if err := w.WriteRecord(chunk); err != nil {
				return err
			}
		}
		if len(chunks) > 0 {
			h.writeTime.Store(int64(time.Since(started)))
		}
		return nil
	}
}

func (h *hoarder) OnTakeSnapshot(w *snapshot.Writer) error { return h.Freeze()(w) }

func (h *hoarder) OnLoadSnapshot(r *snapshot.Reader) error {
	if err := h.Echo.OnLoadSnapshot(r); err != nil {
		return err
	}
	for chunk, err := range r.Records() {
		if err != nil {
			return err
		}
		h.chunks = append(h.chunks, chunk)
	}
	return nil
}
