package conn

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"

	"github.com/lockstep/lockstep/internal/access"
)

// gatherSize is how much of a long write's records goes to the system at once.
const gatherSize = 256 << 10

var gatherBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Gathering returns the socket to put under TLS. That writes each record of 16 KiB
// by itself, and this gathers those of one write into few system calls.
func Gathering(socket net.Conn) net.Conn { return &gatherer{Conn: tuned(socket)} }

type gatherer struct {
	net.Conn

	mu      sync.Mutex // TLS also writes while it reads
	pending *[]byte    // nil unless a write is being gathered
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pending == nil {
		return g.Conn.Write(p)
	}
	if *g.pending = append(*g.pending, p...); len(*g.pending) < gatherSize {
		return len(p), nil
	}
	return len(p), g.flush()
}

func (g *gatherer) flush() error {
	_, err := g.Conn.Write(*g.pending)
	*g.pending = (*g.pending)[:0]
	return err
}

func (g *gatherer) begin() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pending, _ = gatherBuffers.Get().(*[]byte)
}

func (g *gatherer) end() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.flush()
	gatherBuffers.Put(g.pending)
	g.pending = nil
	return err
}

// secured is TLS for frames. One goroutine writes at a time.
type secured struct {
	*tls.Conn

	under *gatherer
}

func forFrames(socket net.Conn) net.Conn {
	if secure, ok := socket.(*tls.Conn); ok {
		if under, ok := secure.NetConn().(*gatherer); ok {
			return secured{secure, under}
		}
	}
	return socket
}

func (s secured) Write(p []byte) (int, error) {
	s.under.begin()
	n, err := s.Conn.Write(p)
	return n, errors.Join(err, s.under.end())
}

// Close sends no alert, which could wait for a frozen peer. Frames show where they end.
func (s secured) Close() error { return s.under.Close() }

// explainTLS makes a refusal of a failure that trying again will not change.
func explainTLS(err error) error {
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case plain:
		return Refusef(StatusBadTLS, "it does not speak TLS: leave out --tls (client.WithTLS)")
	case errors.Is(err, access.ErrNotAMember):
		return Refusef(StatusBadTLS, "%v", err)
	case network != nil && network.Op == "remote error":
		return Refusef(StatusBadTLS, "it refuses our certificate: %v", network.Err)
	default:
		return err
	}
}
