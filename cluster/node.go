// Package cluster runs a node: one member of a Lockstep cluster, around one
// replica of a service. Most programs reach it through package cli.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/service"
)

var errClosed = errors.New("the node was closed")

// Option is an option of [Start].
type Option func(*Node)

// Node is a running member.
type Node struct {
	config  Config
	log     zerolog.Logger
	tasks   []LeaderTask
	dir     *membership.Directory
	replica *replica.Replica
	peers   *peers.Set
	port    *port

	self   atomic.Pointer[membership.Candidate]
	member atomic.Pointer[member] // nil until Raft is running

	life    context.Context // its cause is why the node stops
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	done    chan struct{}
	err     error // set before done is closed
}

// Start starts a member, and returns once it is listening and has loaded any
// snapshot. ctx covers only that. A new cluster is founded when all its members
// are up; what goes wrong from then on ends the node, through [Node.Done].
//
// newService returns a fresh instance that shares nothing with earlier ones.
// It is called again for each snapshot that is loaded.
func Start(ctx context.Context, config Config, newService func() service.ClusteredService, options ...Option) (*Node, error) {
	config, err := config.checked()
	if err != nil {
		return nil, err
	}
	n := &Node{
		config: config,
		log:    config.Log.With().Uint64("member", config.ID).Logger(),
		peers:  peers.NewSet(config.ID, config.Members),
		done:   make(chan struct{}),
	}
	for _, option := range options {
		option(n)
	}
	n.life, n.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := n.start(ctx, newService); err != nil {
		n.stop(err)
		n.shutDown()
		return nil, err
	}
	n.log.Info().Str("address", config.Listen).Str("dir", config.Dir).Msg("listening")
	context.AfterFunc(n.life, n.shutDown)
	return n, nil
}

func (n *Node) start(ctx context.Context, newService func() service.ClusteredService) (err error) {
	if n.replica, err = replica.New(newService, n.log, n.stop); err != nil {
		return err
	}
	if n.port, err = listen(n.config); err != nil {
		return err
	}
	if n.dir, err = membership.Open(n.config.Dir, n.config.ID); err != nil {
		return err
	}
	identity := n.dir.Identity()
	self := membership.Candidate{Member: n.config.ID, Incarnation: identity.Incarnation, Members: n.config.memberIDs(), Founding: identity.Founding}
	n.replica.Read(func(m *machine.Machine) { self.MinVersion, self.MaxVersion = m.Versions() })
	n.self.Store(&self)

	n.workers.Go(func() { n.stop(n.port.serve(n.routes())) })
	n.workers.Go(func() { n.peers.Poll(n.life) })
	if identity.Founding != nil {
		return n.startRaft(ctx)
	}
	n.workers.Go(func() {
		if err := n.found(); err != nil {
			n.stop(err)
		}
	})
	return nil
}

// Close stops the node, after taking a snapshot so that its next start is quick.
// It returns what [Node.Err] does, and may be called again.
func (n *Node) Close() error {
	n.stop(errClosed)
	<-n.done
	return n.err
}

// Done is closed when the node has stopped, by Close or by itself.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err says why the node stopped by itself, or failed to stop cleanly.
func (n *Node) Err() error {
	select {
	case <-n.done:
		return n.err
	default:
		return nil
	}
}

// shutDown undoes as much as start has done. n.life has ended.
func (n *Node) shutDown() {
	defer close(n.done)
	if cause := context.Cause(n.life); !errors.Is(cause, errClosed) {
		n.err = cause
	}
	if m := n.member.Load(); m != nil {
		m.host.Withdraw()
	}
	if n.port != nil {
		n.port.close()
	}
	n.workers.Wait()
	if m := n.member.Load(); m != nil {
		if n.err == nil {
			m.compactor.SnapshotNow()
		}
		n.err = cmp.Or(n.err, m.host.Close())
	}
	if n.dir != nil {
		n.err = cmp.Or(n.err, n.dir.Close())
	}
}
