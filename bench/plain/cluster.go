package plain

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"strings"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// Cluster is three nodes, and a connection to their leader. It is a [load.Subject].
type Cluster struct {
	*rig.Rig

	socket net.Conn
	window int
}

// Start starts a cluster whose client keeps up to window messages in flight.
func Start(ctx context.Context, library Library, window int) (*Cluster, error) {
	addresses := testcluster.FreeAddresses(2 * rig.Members)
	r, err := rig.New(library.Role, "--raft", strings.Join(addresses[rig.Members:], ","))
	if err != nil {
		return nil, err
	}
	r.Addresses = addresses[:rig.Members]
	c := &Cluster{Rig: r, window: window}
	if err = c.Start(c.IDs()...); err == nil {
		err = rig.Poll(ctx, func() (bool, error) { return c.connect(ctx) })
	}
	if err != nil {
		defer r.Close()
		return nil, r.Explain(err)
	}
	return c, nil
}

// connect connects to the leader, if there is one and all members are up.
func (c *Cluster) connect(ctx context.Context) (connected bool, err error) {
	leader := ""
	for _, address := range c.Addresses {
		s, err := fetchStatus(ctx, address)
		if err != nil {
			return false, nil
		}
		if s.Leads {
			leader = address
		}
	}
	if leader == "" {
		return false, nil
	}
	c.socket, err = dial(ctx, leader, askEcho)
	return true, err
}

// Close ends the client and the members, and removes their files.
func (c *Cluster) Close() {
	_ = c.socket.Close()
	c.Rig.Close()
}

// Pipeline may be called once.
func (c *Cluster) Pipeline(handle func([]byte, error)) load.Pipeline {
	return newPipeline(c.socket, c.window, handle)
}

// AwaitReplicas waits until every replica has applied exactly count messages,
// and fails if one skipped any.
func (c *Cluster) AwaitReplicas(ctx context.Context, count uint64) error {
	return c.AwaitApplied(ctx, count, func(ctx context.Context, address string) (uint64, error) {
		s, err := fetchStatus(ctx, address)
		if s.Restored {
			return 0, errors.New("it loaded a snapshot in place of messages")
		}
		return s.Applied, err
	})
}

// Measure calls run. Only Lockstep is profiled.
func (*Cluster) Measure(run func() error) error { return run() }

func fetchStatus(ctx context.Context, address string) (s status, err error) {
	socket, err := dial(ctx, address, askStatus)
	if err != nil {
		return s, err
	}
	hangUp := func() { _ = socket.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	err = binary.Read(socket, binary.LittleEndian, &s)
	return s, err
}

func dial(ctx context.Context, address string, ask byte) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if _, err := socket.Write([]byte{ask}); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return socket, nil
}
