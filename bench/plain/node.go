// Package plain runs a Raft library as an echo service, with one proposal for
// each message. The libraries have no client protocol, so they share the
// thinnest one that batches well: no sessions, no retries, and replies written
// straight from the state machine.
package plain

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/spf13/pflag"
)

// Library is a Raft library in one configuration.
type Library struct {
	Role  string
	start func(member, *echo) (replica, error)
}

// Libraries is all that a node process can be told to run.
var Libraries = []Library{Hashicorp, HashicorpPrompt, DragonboatTan, DragonboatPebble}

type member struct {
	id  int
	dir string
	// raftAddresses[i] is that of member i+1.
	raftAddresses []string
}

type replica interface {
	// propose copies msg, and does not wait for it to commit.
	propose(msg []byte) error
	leads() bool
}

// The first byte of a connection says what it is for.
const (
	askStatus byte = iota
	askEcho
)

type status struct {
	Leads   bool
	Applied uint64
	// Restored is whether a snapshot stood in for any of those messages.
	Restored bool
}

// echo is the state machine.
type echo struct {
	count    atomic.Uint64
	restored atomic.Bool
	client   atomic.Pointer[frameWriter] // nil on followers
}

func (e *echo) apply(msg []byte) {
	e.count.Add(1)
	if client := e.client.Load(); client != nil {
		client.write(msg)
	}
}

func (e *echo) load(r io.Reader) error {
	var count uint64
	err := binary.Read(r, binary.LittleEndian, &count)
	if count > e.count.Load() {
		e.restored.Store(true)
	}
	e.count.Store(count)
	return err
}

// frozen is a snapshot of an [echo].
type frozen uint64

func (f frozen) save(w io.Writer) error { return binary.Write(w, binary.LittleEndian, f) }

// Main is the whole of a node process.
func (l Library) Main() {
	fmt.Fprintln(os.Stderr, l.serve())
	os.Exit(1)
}

func (l Library) serve() error {
	var m member
	pflag.IntVar(&m.id, "id", 0, "")
	pflag.StringVar(&m.dir, "dir", "", "")
	pflag.StringSliceVar(&m.raftAddresses, "raft", nil, "")
	addresses := pflag.StringToString("members", nil, "")
	pflag.Parse()

	state := &echo{}
	r, err := l.start(m, state)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", (*addresses)[strconv.Itoa(m.id)])
	if err != nil {
		return err
	}
	for {
		socket, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			if err := serveConnection(socket, r, state); err != nil {
				fmt.Fprintln(os.Stderr, "client:", err)
			}
			_ = socket.Close()
		}()
	}
}

func serveConnection(socket net.Conn, r replica, state *echo) error {
	var ask byte
	if err := binary.Read(socket, binary.LittleEndian, &ask); err != nil {
		return err
	}
	if ask == askStatus {
		return binary.Write(socket, binary.LittleEndian, status{Leads: r.leads(), Applied: state.count.Load(), Restored: state.restored.Load()})
	}
	done := make(chan struct{})
	defer close(done)
	state.client.Store(newFrameWriter(socket, done))
	return readFrames(socket, func(msg []byte, _ bool) error { return r.propose(msg) })
}
