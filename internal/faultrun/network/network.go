// Package network puts a proxy in front of each member, and so can hold up, delay
// and cut the traffic between any two parties, in either direction.
package network

import (
	"net"
	"slices"
	"sync"
	"time"
)

// Party is a member's id, or Clients.
type Party uint64

// Clients is everyone who is not a member.
const Clients Party = 0

// Rule affects the bytes that go from one party to another.
type Rule struct {
	Matches func(from, to Party) bool
	// Delay is added to each piece. Without one, bytes are held for as long as the rule lasts.
	Delay time.Duration
}

// Network is a set of proxies. It is safe for concurrent use.
type Network struct {
	mu        sync.Mutex
	rules     []*rule
	changed   chan struct{} // closed when a rule ends
	links     map[*link]bool
	listeners []net.Listener
	closed    bool
}

type rule struct {
	Rule

	struck bool
}

// New returns a network with no proxy.
func New() *Network { return &Network{changed: make(chan struct{}), links: map[*link]bool{}} }

// Proxy returns a loopback address that leads to a member.
func (n *Network) Proxy(member Party, target string) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners = append(n.listeners, listener)
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go n.serve(socket, member, target)
		}
	}()
	return listener.Addr().String(), nil
}

// Impose applies a rule until lift, which reports whether any bytes met it.
// Those that were held then go on, as TCP would send them again.
func (n *Network) Impose(r Rule) (lift func() (struck bool)) {
	imposed := &rule{Rule: r}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rules = append(n.rules, imposed)
	return func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.rules = slices.DeleteFunc(n.rules, func(other *rule) bool { return other == imposed })
		close(n.changed)
		n.changed = make(chan struct{})
		return imposed.struck
	}
}

// fate returns the delay of bytes or, if they are held, when to ask again.
func (n *Network) fate(from, to Party) (delay time.Duration, held <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range n.rules {
		if r.Matches(from, to) {
			if r.struck, delay = true, delay+r.Delay; r.Delay == 0 {
				held = n.changed
			}
		}
	}
	return delay, held
}

// Cut breaks the connections that match in either direction, and counts them. Each
// carries half of its next piece first, if one comes soon, so frames are cut in two.
func (n *Network) Cut(matches func(from, to Party) bool) (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for l := range n.links {
		if caller := l.callerParty(); matches(caller, l.member) || matches(l.member, caller) {
			l.doom()
			count++
		}
	}
	return count
}

// Close stops the proxies and ends their connections.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	for _, listener := range n.listeners {
		_ = listener.Close()
	}
	for l := range n.links {
		l.end()
	}
}
