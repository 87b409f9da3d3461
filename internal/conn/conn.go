// Package conn is a connection between a client and a member, or two members:
// the HTTP upgrade that opens it, its frames, and noticing that it is dead.
package conn

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
)

const (
	// ClientPing is how long a live end of a client's connection may stay silent.
	ClientPing = 500 * time.Millisecond

	// A peer that takes less than writeStep in writeTimeout has stalled.
	writeStep    = 1 << 20
	writeTimeout = 10 * time.Second
)

// Limits is what a connection tolerates from its other end, and owes it.
type Limits struct {
	// MaxBody is the longest body of a frame.
	MaxBody int
	// Silence is how long a Read waits for any byte. Pings count.
	Silence time.Duration
	// Ping is the longest that this end stays silent.
	Ping time.Duration
}

// Conn carries frames. It pings by itself, whatever its owner is busy with, so
// silence means that the other process, or the way to it, is dead or frozen.
// One goroutine may read while any number write.
type Conn struct {
	socket net.Conn
	reader *wire.FrameReader
	heard  atomic.Bool
	held   atomic.Bool

	writing      sync.Mutex
	frames       wire.Frames
	wrote        bool // since the last ping interval
	pinger       *time.Timer
	pingInterval time.Duration
	closed       atomic.Bool
}

// New starts framing on a socket.
func New(socket net.Conn, limits Limits) *Conn {
	c := &Conn{socket: socket, pingInterval: limits.Ping / 2}
	c.reader = wire.NewFrameReader(patientReader{c, limits.Silence}, limits.MaxBody)
	c.writing.Lock()
	defer c.writing.Unlock()
	c.pinger = time.AfterFunc(c.pingInterval, c.ping)
	return c
}

// patientReader times the silence between bytes, not a whole frame, which may
// be long and on a slow link.
type patientReader struct {
	c       *Conn
	silence time.Duration
}

func (r patientReader) Read(p []byte) (int, error) {
	_ = r.c.socket.SetReadDeadline(time.Now().Add(r.silence)) // if it is closed, Read says so
	n, err := r.c.socket.Read(p)
	if n > 0 {
		r.c.heard.Store(true)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("%v has been silent for %v", r.c.socket.RemoteAddr(), r.silence)
	}
	return n, err
}

// Read returns the next frame that is not a ping. It is valid until the next call.
func (c *Conn) Read() (wire.Header, []byte, error) {
	for {
		header, body, err := c.reader.Read()
		if _, ping := header.(*fb.PingT); !ping {
			return header, body, err
		}
	}
}

// RemoteAddress is that of the other end.
func (c *Conn) RemoteAddress() string { return c.socket.RemoteAddr().String() }

// TakeHeard reports whether any byte has been read since the last call.
func (c *Conn) TakeHeard() bool { return c.heard.Swap(false) || c.held.Load() }

// SetHeld says that the owner is making the other end wait, which must not count as its silence.
func (c *Conn) SetHeld(held bool) { c.held.Store(held) }

// Write sends one frame.
func (c *Conn) Write(header wire.Header, body []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.frames.Add(header, body)
	return c.send(c.frames.Take())
}

// Flush sends frames and empties them.
func (c *Conn) Flush(frames *wire.Frames) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.send(frames.Take())
}

// send closes the connection if it fails, since part of a frame may have left.
func (c *Conn) send(encoded []byte) error {
	c.wrote = c.wrote || len(encoded) > 0
	for len(encoded) > 0 {
		_ = c.socket.SetWriteDeadline(time.Now().Add(writeTimeout)) // if it is closed, Write says so
		n, err := c.socket.Write(encoded[:min(len(encoded), writeStep)])
		if err != nil {
			c.Close()
			return err
		}
		encoded = encoded[n:]
	}
	return nil
}

func (c *Conn) ping() {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.closed.Load() {
		return
	}
	c.wrote = !c.wrote
	if c.wrote {
		c.frames.Add(&fb.PingT{}, nil)
		_ = c.send(c.frames.Take()) // the reader sees the failure
	}
	c.pinger.Reset(c.pingInterval)
}

// Refuse tells the other end why the connection is ending.
func (c *Conn) Refuse(reason error, final bool) {
	_ = c.Write(&fb.RefusalT{Reason: reason.Error(), Final: final}, nil) // nobody is left to tell
}

// Close makes reads and writes fail, also those in progress.
func (c *Conn) Close() {
	c.closed.Store(true)
	_ = c.socket.Close()
}
