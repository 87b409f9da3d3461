package main

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/examples/tablets/tablet"
	"github.com/lockstep/lockstep/service"
)

// deafToken marks the client whose replies an earplug can drop.
const deafToken = "the-deaf-client"

// earplug stands before a member's port. While it is in, the marked client is heard but hears nothing.
type earplug struct{ in atomic.Bool }

func (e *earplug) serve(listener net.Listener, member string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", member)
		if err != nil {
			_ = near.Close()
			continue
		}
		var marked, cut atomic.Bool
		go pump(far, near, func(b []byte) bool {
			marked.CompareAndSwap(false, bytes.Contains(b, []byte(deafToken)))
			return true
		})
		go pump(near, far, func([]byte) bool {
			cut.CompareAndSwap(false, marked.Load() && e.in.Load())
			return !cut.Load()
		})
	}
}

func pump(to io.WriteCloser, from io.Reader, pass func([]byte) bool) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err == nil && pass(buffer[:n]) {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// loseReply has a compare-and-set applied and its reply lost, and then its tablet merged away and dropped.
// It calls meanwhile before the client hears again, and returns the client's result.
func loseReply(t *testing.T, meanwhile func(*rig)) (swapped bool, err error) {
	nodes, plug := newNodes(t), &earplug{}
	for i, hidden := range clustertest.FreeAddresses(3) {
		listener, err := net.Listen("tcp", nodes.Addresses[i])
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		nodes.Configs[i].Listen = hidden
		go plug.serve(listener, hidden)
	}
	nodes.Start(nodes.IDs()...)
	t.Cleanup(func() { nodes.Stop(nodes.IDs()...) }) // while they can reach each other
	r := connect(t, nodes.Addresses)
	r.create(counters("t", byHand))
	r.check(r.db.Split(r.ctx, "t", "k"))
	deaf := r.dial(client.WithToken(func() string { return deafToken }))
	one, two := schema.Row{"n": schema.Int(1)}, schema.Row{"n": schema.Int(2)}
	r.check(deaf.Put(r.ctx, "t", "k", one))

	plug.in.Store(true)
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		swapped, err = deaf.CompareAndSet(r.ctx, "t", "k", one, two)
	}()
	r.eventually("the write is applied, and another undoes it", func() bool {
		undone, err := r.db.CompareAndSet(r.ctx, "t", "k", two, one)
		r.check(err)
		return undone
	})
	r.check(r.db.Merge(r.ctx, "t", "k"))
	r.awaitSweep()
	meanwhile(r)
	plug.in.Store(false)
	<-returned
	if row, err := r.db.Get(r.ctx, "t", "k"); err != nil || row["n"] != one["n"] {
		t.Fatalf("the write was applied again: %v, %v", row, err)
	}
	return swapped, err
}

func TestAWriteWhoseTabletIsMergedAwayGetsItsFirstResult(t *testing.T) {
	swapped, err := loseReply(t, func(r *rig) { r.check(r.db.AlterTable(r.ctx, addColumn("later", "int"))) })
	if !swapped || err != nil {
		t.Fatalf("got %v, %v", swapped, err)
	}
}

func TestAWriteThatHasBeenForgottenHasAnUnknownOutcome(t *testing.T) {
	_, err := loseReply(t, func(r *rig) {
		group, err := r.session().Group(r.ctx, r.table("t").Tablets[0].ID.Group())
		r.check(err)
		others := group.Pipeline(func(_ []byte, err error) {
			if err != nil {
				t.Error(err)
			}
		})
		ahead := uint64(time.Now().Add(30 * time.Second).UnixMicro())
		for writer := range uint64(2 * tablet.KeptWriters) {
			w := protocol.Write{Writer: writer, Sequence: ahead + writer, Version: 1, Key: "other"}
			r.check(others.Send(r.ctx, w.Append(nil)))
		}
		r.check(others.Flush(r.ctx))
		r.check(r.db.Put(r.ctx, "t", "new", schema.Row{})) // though its clock is behind what has been forgotten
	})
	if !errors.Is(err, client.ErrOutcomeUnknown) || !errors.Is(err, store.ErrForgotten) {
		t.Fatalf("got %v", err)
	}
}

func TestAWriteInDoubtIsNotRepeatedInANewTableOfTheSameName(t *testing.T) {
	_, err := loseReply(t, func(r *rig) {
		r.check(r.db.DropTable(r.ctx, "t"))
		r.create(counters("t", byHand))
		r.check(r.db.Put(r.ctx, "t", "k", schema.Row{"n": schema.Int(1)}))
	})
	if !errors.Is(err, client.ErrOutcomeUnknown) {
		t.Fatalf("got %v", err)
	}
}

// evicting is a catalog that ends the session of whoever says goodbye.
type evicting struct{ service.ClusteredService }

func (e evicting) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	if string(msg) == "goodbye" {
		s.Close("evicted")
		return nil, nil
	}
	return e.ClusteredService.OnSessionMessage(c, s, msg)
}

func (e evicting) OnQuery(v service.View, from service.Caller, q []byte) ([]byte, error) {
	return e.ClusteredService.(service.Querier).OnQuery(v, from, q)
}

func TestAClientOutlivesItsSessions(t *testing.T) {
	nodes := newNodes(t)
	nodes.NewService = func() service.ClusteredService { return evicting{node.NewService()} }
	nodes.Start(nodes.IDs()...)
	r := connect(t, nodes.Addresses)
	r.create(counters("t", byHand))
	l := r.startLoad("t", loadShape{workers: 8, keysEach: 10})
	for range 5 {
		l.awaitSteps(50)
		session := r.session()
		_, err := session.Call(r.ctx, []byte("goodbye"))
		r.check(err)
		<-session.Done()
	}
	l.awaitSteps(50)
	l.verify()
	r.check(r.db.Close())
	if err := r.db.Put(r.ctx, "t", "k", schema.Row{}); !errors.Is(err, client.ErrClosed) || !errors.Is(err, client.ErrNotSent) {
		t.Fatalf("a closed client gave %v", err)
	}
}
