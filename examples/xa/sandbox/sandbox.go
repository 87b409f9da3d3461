// Package sandbox runs a throwaway PostgreSQL, MariaDB and three coordinator nodes, on
// loopback and in a temporary directory, for the demo, the tests and the benchmark.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/examples/xa/node"
)

// The variables that [Sandbox.Spawn] gives a process.
const (
	RoleVariable        = "XA_ROLE"
	ListenVariable      = "XA_LISTEN"
	CoordinatorVariable = "XA_COORDINATOR"
	PostgresVariable    = "XA_POSTGRES"
	MariaDBVariable     = "XA_MARIADB"
)

const nodeCount = 3

// Sandbox is the running servers, and a [Link] to them.
type Sandbox struct {
	*Link

	PostgresServer, MariaDBServer Server
	Nodes                         []*Process
	Addresses                     []string // of Nodes
	Dir                           string   // holds all their files

	spawned []*Process
}

// RunIfNode never returns if a sandbox started this process as a node. Call it first in main.
func RunIfNode() {
	if os.Getenv(RoleVariable) == "node" {
		node.Main()
	}
}

// Start returns once both databases can be enlisted. Its error may be [ErrNotInstalled].
func Start(ctx context.Context) (*Sandbox, error) {
	p, err := findPrograms()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{}
	if s.Dir, err = os.MkdirTemp("", "lockstep-xa-"); err != nil {
		return nil, err
	}
	if err := s.start(ctx, p); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, p programs) (err error) {
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return err
	}
	if err := os.Chmod(s.Dir, 0o711); err != nil { // the servers may run as another user
		return err
	}
	addresses := clustertest.FreeAddresses(nodeCount + 2)
	s.Addresses = addresses[2:]
	servers, starting := errgroup.WithContext(ctx)
	servers.Go(func() error { return s.PostgresServer.startPostgres(starting, s.Dir, addresses[0], p) })
	servers.Go(func() error { return s.MariaDBServer.startMariaDB(starting, s.Dir, addresses[1], p) })
	if err := servers.Wait(); err != nil {
		return err
	}
	if err := s.startNodes(ctx); err != nil {
		return err
	}
	s.Link, err = connect(ctx, s.Addresses, s.PostgresServer.URL, s.MariaDBServer.URL)
	return err
}

func (s *Sandbox) startNodes(ctx context.Context) error {
	databases := filepath.Join(s.Dir, "databases")
	if err := os.WriteFile(databases, []byte("postgres "+s.PostgresServer.URL+"\nmariadb "+s.MariaDBServer.URL+"\n"), 0o600); err != nil {
		return err
	}
	var members []string
	for i, address := range s.Addresses {
		members = append(members, fmt.Sprintf("%d=%s", i+1, address))
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for i, address := range s.Addresses {
		id := strconv.Itoa(i + 1)
		n := s.process("node", "node"+id, address, self, "node", "--id", id, "--members", strings.Join(members, ","), "--dir", "node"+id, "--databases", databases)
		s.Nodes = append(s.Nodes, n)
		if err := n.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Spawn starts a command with the variables above, and waits until it listens. Close kills it.
func (s *Sandbox) Spawn(ctx context.Context, role string, command ...string) (p *Process, address string, err error) {
	address = clustertest.FreeAddresses(1)[0]
	p = s.process(role, role+strconv.Itoa(len(s.spawned)), address, command...)
	return p, address, p.Start(ctx)
}

func (s *Sandbox) process(role, name, address string, command ...string) *Process {
	p := &Process{name: name, command: command, dir: s.Dir, fatal: syscall.SIGKILL, ready: listening(address), env: []string{
		RoleVariable + "=" + role, ListenVariable + "=" + address, CoordinatorVariable + "=" + strings.Join(s.Addresses, ","),
		PostgresVariable + "=" + s.PostgresServer.URL, MariaDBVariable + "=" + s.MariaDBServer.URL,
	}}
	s.spawned = append(s.spawned, p)
	return p
}

// Leader returns the node that leads.
func (s *Sandbox) Leader(ctx context.Context) (leader *Process, err error) {
	err = s.withClient(ctx, func(c *client.Client) error {
		i := slices.Index(s.Addresses, c.Leader())
		if i < 0 {
			return errors.New("there is no leader")
		}
		leader = s.Nodes[i]
		return nil
	})
	return leader, err
}

// withClient tries use, on a new session each time, until it succeeds.
func (s *Sandbox) withClient(ctx context.Context, use func(*client.Client) error) error {
	return Until(ctx, func() error {
		c, err := client.Dial(ctx, s.Addresses)
		if err != nil {
			return err
		}
		defer func() { _ = c.Close() }() // or it expires
		return use(c)
	})
}

// Close kills everything, and removes its files.
func (s *Sandbox) Close() error {
	if s.Link != nil {
		s.Link.Close()
	}
	for _, p := range append(s.spawned, &s.PostgresServer.Process, &s.MariaDBServer.Process) {
		p.Kill()
	}
	return os.RemoveAll(s.Dir)
}
