package client_test

import (
	"io"
	"math"
	"net"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// proxy stands between clients and a member.
type proxy struct {
	mu      sync.Mutex
	budget  func() int64 // the bytes that each direction of a connection gets
	sockets []net.Conn
}

// behindProxy starts a cluster of one that clients can reach only through the proxy.
func behindProxy(t *testing.T, config cluster.Config) (*testnodes.Cluster, *proxy) {
	t.Helper()
	config.Listen = testcluster.FreeAddresses(1)[0]
	c, p := testnodes.Run(t, 1, config), &proxy{budget: unlimited}
	listener, err := net.Listen("tcp", c.Addresses[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			if back, err := net.Dial("tcp", config.Listen); err == nil {
				p.join(front, back)
			}
		}
	}()
	return c, p
}

func unlimited() int64 { return math.MaxInt64 }
func nothing() int64   { return 0 }

func (p *proxy) join(front, back net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sockets = append(p.sockets, front, back)
	for _, pair := range [][2]net.Conn{{front, back}, {back, front}} {
		go func(budget int64) {
			_, _ = io.CopyN(pair[0], pair[1], budget)
			_, _ = front.Close(), back.Close()
		}(p.budget())
	}
}

// cut ends the present connections, and gives later ones a new budget.
func (p *proxy) cut(budget func() int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.sockets {
		_ = socket.Close()
	}
	p.sockets, p.budget = nil, budget
}
