package clustertest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/service"
)

// Nodes is a cluster whose members run in this process. It is not safe for concurrent use.
type Nodes struct {
	// Config is that of the members that start from now on, but for their ID, Dir and Members.
	// At first it has the defaults, and logs only errors.
	Config cluster.Config

	addresses
	dir        string
	newService func() service.ClusteredService
	options    []cluster.Option
	running    map[uint64]*cluster.Node
}

// NewNodes returns a cluster with no member running. newService and options are as for [cluster.Start].
func NewNodes(members int, newService func() service.ClusteredService, options ...cluster.Option) (*Nodes, error) {
	dir, err := os.MkdirTemp("", "clustertest-")
	if err != nil {
		return nil, err
	}
	return &Nodes{
		Config:    cluster.Config{Log: new(zerolog.New(os.Stderr).Level(zerolog.ErrorLevel))},
		addresses: FreeAddresses(members), dir: dir, newService: newService, options: options, running: map[uint64]*cluster.Node{},
	}, nil
}

// Add makes room for one more member. To join a running cluster, it needs
// client.Admin.AddMember and then [Nodes.Start].
func (n *Nodes) Add() (id uint64, address string) {
	n.addresses = append(n.addresses, FreeAddresses(1)...)
	id = uint64(len(n.addresses))
	return id, n.Address(id)
}

// Start starts those of the members that are not running, and returns once they listen.
// The cluster is founded when all its first members are up.
func (n *Nodes) Start(ctx context.Context, ids ...uint64) error {
	n.known(ids...)
	for _, id := range ids {
		if n.running[id] != nil {
			continue
		}
		config := n.Config
		config.ID, config.Dir, config.Members = id, filepath.Join(n.dir, strconv.FormatUint(id, 10)), map[uint64]string{}
		for i, address := range n.addresses {
			config.Members[uint64(i+1)] = address
		}
		node, err := cluster.Start(ctx, config, n.newService, n.options...)
		if err != nil {
			return fmt.Errorf("starting member %d: %w", id, err)
		}
		n.running[id] = node
	}
	return nil
}

// Stop closes those of the members that are running, all at once. See [cluster.Node.Close].
func (n *Nodes) Stop(ids ...uint64) error {
	n.known(ids...)
	var closing errgroup.Group
	for _, id := range ids {
		if node := n.running[id]; node != nil {
			closing.Go(node.Close)
			delete(n.running, id)
		}
	}
	return closing.Wait()
}

// Close stops every member, and removes their data.
func (n *Nodes) Close() error {
	return errors.Join(n.Stop(slices.Collect(maps.Keys(n.running))...), os.RemoveAll(n.dir))
}
