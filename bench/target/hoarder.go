package target

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

const (
	// GrowMessage makes a hoarder's state larger by a chunk.
	GrowMessage = "grow"
	chunkSize   = 1 << 20
	// KeepPrefix begins a message that becomes a chunk itself, so that the log is as large as the state.
	KeepPrefix = "keep:"
	// KeptQuery asks how many chunks it has.
	KeptQuery = "kept"
	// PanicMessage makes it panic. It echoes any other.
	PanicMessage = "panic"
	// WriteTimeQuery asks how long this replica took to write its large snapshot,
	// in nanoseconds. The answer is 0 until it has.
	WriteTimeQuery = "write time"
)

// HoarderService echoes, and holds a large state.
var HoarderService = Service{Role: "hoarder", New: func() service.ClusteredService { return &hoarder{} }}

// hoarder has a large state that it freezes cheaply, since chunks never change.
type hoarder struct {
	Echo

	chunks [][]byte
	// writeTime is a measurement, and no part of the replicated state.
	writeTime atomic.Int64
}

func (h *hoarder) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	switch string(msg) {
	case PanicMessage:
		panic("the benchmark asked for it")
	case GrowMessage:
		var seed [32]byte
		binary.LittleEndian.PutUint64(seed[:], c.Rand().Uint64())
		chunk := make([]byte, chunkSize)
		_, _ = rand.NewChaCha8(seed).Read(chunk) // it never fails
		h.chunks = append(h.chunks, chunk)
	}
	if bytes.HasPrefix(msg, []byte(KeepPrefix)) {
		h.chunks = append(h.chunks, bytes.Clone(msg))
	}
	return h.Echo.OnSessionMessage(c, s, msg)
}

func (h *hoarder) OnQuery(v service.View, from service.Caller, q []byte) ([]byte, error) {
	switch string(q) {
	case KeptQuery:
		return binary.LittleEndian.AppendUint64(nil, uint64(len(h.chunks))), nil
	case WriteTimeQuery:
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
