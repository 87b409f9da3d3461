package network

import (
	"bytes"
	"context"
	"net"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	pieceSize = 16 << 10
	// maxPieces are on their way in one direction. Then the sender waits.
	maxPieces   = 256
	cutPatience = 20 * time.Millisecond
)

// callerPattern finds the id in a member's upgrade request, or in its poll of another.
var callerPattern = regexp.MustCompile(`(?s)(?:\r\nLockstep-From: |^POST /lockstep/member/exchange .*?"member":)(\d+)`)

// adminPattern finds a call of a client's Admin, which has a connection to itself. A leader task's
// looks like anyone's, and must not wait for the clients' faults, so all count as the member's own.
var adminPattern = regexp.MustCompile(`^POST /lockstep/admin/\S*\?cluster=[^& ]* `)

// link is one connection to a member.
type link struct {
	network *Network
	member  Party
	caller  atomic.Uint64 // Clients until a request says otherwise
	doomed  atomic.Bool
	life    context.Context
	end     context.CancelFunc
}

type piece struct {
	data []byte
	read time.Time
}

func (l *link) callerParty() Party { return Party(l.caller.Load()) }

func (l *link) doom() {
	l.doomed.Store(true)
	time.AfterFunc(cutPatience, l.end)
}

func (n *Network) serve(caller net.Conn, member Party, target string) {
	l := &link{network: n, member: member}
	l.life, l.end = context.WithCancel(context.Background())
	defer l.end()
	context.AfterFunc(l.life, func() { _ = caller.Close() })
	callee, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	context.AfterFunc(l.life, func() { _ = callee.Close() })
	if !n.track(l, true) {
		return
	}
	defer n.track(l, false)
	go l.deliver(l.read(callee), caller, func() (from, to Party) { return member, l.callerParty() })
	l.deliver(l.read(caller), callee, func() (from, to Party) { return l.callerParty(), member })
}

func (n *Network) track(l *link, live bool) (open bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.links[l] = true; !live || n.closed {
		delete(n.links, l)
	}
	return !n.closed
}

// read yields pieces, and an empty one for the end, which can be held up too.
func (l *link) read(in net.Conn) <-chan piece {
	pieces := make(chan piece, maxPieces)
	go func() {
		for buffer, n := make([]byte, pieceSize), -1; n != 0; {
			n, _ = in.Read(buffer) // an error comes with no bytes
			l.identify(buffer[:n])
			select {
			case pieces <- piece{bytes.Clone(buffer[:n]), time.Now()}:
			case <-l.life.Done():
				return
			}
		}
	}()
	return pieces
}

func (l *link) identify(data []byte) {
	if l.callerParty() == Clients && (bytes.HasPrefix(data, []byte("GET /")) || bytes.HasPrefix(data, []byte("POST /"))) {
		if found := callerPattern.FindSubmatch(data); found != nil {
			id, _ := strconv.ParseUint(string(found[1]), 10, 64) // it is digits
			l.caller.Store(id)
		} else if adminPattern.Match(data) {
			l.caller.Store(uint64(l.member))
		}
	}
}

func (l *link) deliver(pieces <-chan piece, out net.Conn, parties func() (from, to Party)) {
	defer l.end()
	for {
		var p piece
		select {
		case p = <-pieces:
		case <-l.life.Done():
			return
		}
		delay, held := l.network.fate(parties())
		for ; held != nil; delay, held = l.network.fate(parties()) {
			select {
			case <-held:
			case <-l.life.Done():
				return
			}
		}
		time.Sleep(delay - time.Since(p.read))
		if len(p.data) == 0 || l.doomed.Load() {
			_, _ = out.Write(p.data[:len(p.data)/2]) // it ends either way
			return
		}
		if _, err := out.Write(p.data); err != nil {
			return
		}
	}
}
