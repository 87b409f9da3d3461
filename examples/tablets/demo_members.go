package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/tablets/node"
)

// members is the demo's cluster, which runs in this process.
type members struct {
	dir       string
	log       zerolog.Logger
	options   []cluster.Option
	addresses map[uint64]string
	running   []*cluster.Node
}

// list gives a member a free loopback address. Its port is below those that
// the system gives to outgoing connections, so none takes it before the member starts.
func (m *members) list(id uint64) (address string, err error) {
	for range 100 {
		address = fmt.Sprint("127.0.0.1:", 10_000+rand.IntN(22_000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			err = listener.Close()
		}
		if err == nil && !slices.Contains(m.all(), address) {
			m.addresses[id] = address
			return address, nil
		}
	}
	return "", errors.Join(errors.New("found no free port"), err)
}

func (m *members) all() []string { return slices.Collect(maps.Values(m.addresses)) }

func (m *members) start(ctx context.Context, id uint64) error {
	config := cluster.Config{ID: id, Dir: filepath.Join(m.dir, fmt.Sprint(id)), Members: maps.Clone(m.addresses), Log: &m.log}
	member, err := cluster.Start(ctx, config, node.NewService, m.options...)
	if err == nil {
		m.running = append(m.running, member)
	}
	return err
}

func (m *members) close() error {
	var closing errgroup.Group
	for _, member := range m.running {
		closing.Go(member.Close)
	}
	return errors.Join(closing.Wait(), os.RemoveAll(m.dir))
}
