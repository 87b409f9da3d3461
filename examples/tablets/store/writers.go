package store

import (
	"math/rand/v2"
	"sync"
	"time"
)

// writer is the identity under which one write at a time is made. Reusing a few means that
// a tablet's memory grows with the writes in progress, and not with the rate of writing.
type writer struct {
	id, sequence uint64
}

// writers is a pool of them.
type writers struct {
	mu   sync.Mutex
	idle []*writer
	skew int64 // how many microseconds the tablets' time is ahead of this machine's
}

// take returns a writer, with the sequence for its next write.
func (ws *writers) take() *writer {
	now := time.Now().UnixMicro()
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.idle) == 0 {
		ws.idle = append(ws.idle, &writer{id: rand.Uint64()})
	}
	w := ws.idle[len(ws.idle)-1]
	ws.idle = ws.idle[:len(ws.idle)-1]
	w.sequence = max(w.sequence+1, uint64(max(now+ws.skew, 0)))
	return w
}

func (ws *writers) give(w *writer) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.idle = append(ws.idle, w)
}

// renew begins again at a tablet's time. The id is new, as one id's sequence must never fall.
func (ws *writers) renew(w *writer, now uint64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.skew = int64(now) - time.Now().UnixMicro()
	*w = writer{id: rand.Uint64(), sequence: now}
}
