// Package cluster runs a node: one member of a Lockstep cluster, around its
// replica of a service, and of any other groups that are placed on it. Most programs reach it through package cli.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/cut"
	"github.com/lockstep/lockstep/internal/disk"
	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/gateway"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/metrics"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/setup"
	"github.com/lockstep/lockstep/service"
)

// hangCheckInterval is how often a node that is stopping looks for a hang, which it cannot wait for.
const hangCheckInterval = 100 * time.Millisecond

var errClosed = errors.New("the node was closed")

// Node is a running member.
type Node struct {
	config Config
	log    zerolog.Logger

	options *setup.Options

	credentials *access.Credentials // nil without TLS
	rpc         *rpc.Client
	port        *port
	gateway     *gateway.Gateway
	peers       *peers.Set
	disk        *disk.Watcher
	metrics     *metrics.Set
	cuts        cut.Holder

	dirMu   sync.Mutex // guards dir, and changes of self and catalog
	dir     *membership.Directory
	self    atomic.Pointer[membership.Candidate]
	catalog atomic.Pointer[catalog.Catalog] // the directory's

	member  atomic.Pointer[member] // nil until Raft is running
	waiting atomic.Pointer[string] // why it is not
	// unfitGroups says why each group that cannot start here cannot, by id. It is set before member.
	unfitGroups atomic.Pointer[map[uint64]error]

	staleReader chan struct{} // holds a token while a stale query by HTTP waits for the replica

	leave    sync.Once
	stopping atomic.Bool
	life     context.Context // its cause is why the node stops
	stop     context.CancelCauseFunc
	workers  sync.WaitGroup
	done     chan struct{}
	err      error // set before done is closed
}

// Start starts a member, and returns once it is listening and has loaded any
// snapshot. ctx covers only that. A new cluster is founded when all its members
// are up; what goes wrong from then on ends the node, through [Node.Done].
//
// newService returns a fresh instance that shares nothing with earlier ones.
// It is called again whenever the service is rebuilt.
func Start(ctx context.Context, config Config, newService func() service.ClusteredService, options ...Option) (*Node, error) {
	config, err := config.checked()
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, log: config.Log.With().Uint64("member", config.ID).Logger(), staleReader: make(chan struct{}, 1), done: make(chan struct{})}
	n.catalog.Store(&catalog.Catalog{})
	if n.options, err = setup.New(newService, options); err != nil {
		return nil, err
	}
	n.life, n.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := n.start(ctx); err != nil {
		n.stop(err)
		n.shutDown()
		return nil, err
	}
	n.log.Info().Str("address", config.Listen).Str("dir", config.Dir).Bool("tls", config.TLS != "").Msg("listening")
	context.AfterFunc(n.life, n.shutDown)
	return n, nil
}

func (n *Node) start(ctx context.Context) (err error) {
	if n.credentials, err = loadMemberCredentials(n.config.TLS); err != nil {
		return err
	}
	if n.port, err = listen(n.config, n.credentials, n.log); err != nil {
		return err
	}
	if n.gateway, err = n.newGateway(); err != nil {
		return err
	}
	if n.dir, err = membership.Open(n.config.Dir, n.config.ID); err != nil {
		return err
	}
	if n.config.Archive != "" { // so that Start fails, and not a group that starts once the cluster is founded
		if err := durable.MakeDir(n.config.Archive); err != nil {
			return fmt.Errorf("cannot use the archive: %w", err)
		}
	}
	if err := n.loadBackup(ctx); err != nil {
		return err
	}
	self := membership.Candidate{Member: n.config.ID, Address: n.config.Members[n.config.ID], Members: n.config.memberIDs()}
	main, kinds := n.options.Versions()
	self.MinVersion, self.MaxVersion, self.Kinds = main.Min, main.Max, kinds
	n.self.Store(&self)
	n.rpc, n.metrics = rpc.NewClient(n.credentials.Dialer()), metrics.New(n.reading)
	n.disk = disk.NewWatcher(n.config.Dir, n.config.MinFreeDisk)
	n.peers = peers.NewSet(peers.Config{Self: n.introduction, Given: n.config.Members, Client: n.rpc, Heard: n.heard})
	if err := n.changeIdentity(func() error { return nil }); err != nil {
		return err
	}

	routes := n.routes()
	n.workers.Go(func() { n.stop(n.port.serve(routes)) })
	n.workers.Go(func() { n.peers.Poll(n.life) })
	if n.candidate().Founding != nil {
		if err := n.resume(ctx); err != nil || n.member.Load() != nil {
			return err
		}
	}
	n.work(n.join)
	return nil
}

// groups returns those that this member serves, with the default one first.
func (n *Node) groups() []*group {
	if m := n.member.Load(); m != nil {
		return m.serving()
	}
	return nil
}

// work runs a job that stops the node if it fails.
func (n *Node) work(job func(context.Context) error) {
	n.workers.Go(func() {
		if err := job(n.life); err != nil {
			n.stop(err)
		}
	})
}

// Close stops the node. It first finishes the HTTP requests in progress, a leader hands
// over, and a snapshot makes the next start quick. It returns what [Node.Err] does, and may be called again.
func (n *Node) Close() error {
	n.leave.Do(func() {
		n.stopping.Store(true)
		n.gateway.Drain(n.life)
		var handovers sync.WaitGroup
		for _, g := range n.groups() {
			if g.termLed() != 0 {
				handovers.Go(func() { _, _ = g.requestHandover(n.life, heir{}) }) // if nobody can take over, there is an election
			}
		}
		handovers.Wait()
		n.stop(errClosed)
	})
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

// shutDown runs once n.life has ended. It leaves a service that hangs behind.
func (n *Node) shutDown() {
	defer close(n.done)
	if cause := context.Cause(n.life); !errors.Is(cause, errClosed) {
		n.err = cause
	}
	released, failed := make(chan error, 1), n.err != nil
	go func() { released <- n.release(!failed) }()
	for {
		select {
		case err := <-released:
			n.err = cmp.Or(n.err, err)
			return
		case <-time.After(hangCheckInterval):
			if m := n.member.Load(); m != nil {
				if hang := m.hang(); hang != nil {
					n.err = cmp.Or(n.err, fmt.Errorf("stopped without a snapshot: %w", hang))
					return
				}
			}
		}
	}
}

// release undoes as much as start has done.
func (n *Node) release(takeSnapshot bool) (err error) {
	if m := n.member.Load(); m != nil {
		m.host.Withdraw()
	}
	if n.gateway != nil {
		n.gateway.Close()
	}
	if n.port != nil {
		n.port.close()
	}
	n.workers.Wait()
	if m := n.member.Load(); m != nil {
		var snapshots errgroup.Group
		snapshots.SetLimit(groupsAtOnce)
		for _, g := range m.all() {
			if g.workers.Wait(); takeSnapshot && (g.isDefault() || g.seated() && !g.seatOf(g.replicaID).Leaving) {
				snapshots.Go(g.compactor.Take)
			}
		}
		_ = snapshots.Wait() // a failure is logged, and the log still holds everything
		err = m.close()
	}
	if n.rpc != nil {
		n.rpc.Close()
	}
	if n.dir != nil {
		n.dirMu.Lock()
		defer n.dirMu.Unlock()
		err, n.dir = cmp.Or(err, n.dir.Close()), nil
	}
	return err
}
