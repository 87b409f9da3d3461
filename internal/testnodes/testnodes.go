// Package testnodes runs members inside a test's own process, on real sockets
// and disks. Tests that must kill or freeze a member use package testcluster.
package testnodes

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

// patience ends a test that is stuck. None should come near it.
const patience = time.Minute

// Cluster is members 1 to n. Change its fields before starting them.
type Cluster struct {
	// Ctx ends with the test, or when it is stuck.
	Ctx context.Context
	// Addresses[i] and Configs[i] are those of member i+1. Members is filled in at each start.
	Addresses  []string
	Configs    []cluster.Config
	NewService func() service.ClusteredService
	Options    []cluster.Option

	t     *testing.T
	nodes map[int]*cluster.Node
	log   lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

// New returns a cluster of testservice.Script with no member running.
func New(t *testing.T, members int, base cluster.Config) *Cluster {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	c := &Cluster{Ctx: ctx, Addresses: testcluster.FreeAddresses(members), NewService: testservice.New, t: t, nodes: map[int]*cluster.Node{}}
	base.Log = new(zerolog.New(&c.log).Level(zerolog.InfoLevel).With().Timestamp().Logger())
	for id := range members {
		base.ID, base.Dir = uint64(id+1), t.TempDir()
		c.Configs = append(c.Configs, base)
	}
	t.Cleanup(func() {
		cancel()
		for id := range c.nodes {
			c.Stop(id)
		}
		if t.Failed() {
			t.Log(c.Log())
		}
	})
	return c
}

// Run is New with every member started.
func Run(t *testing.T, members int, base cluster.Config) *Cluster {
	t.Helper()
	c := New(t, members, base)
	c.Start(c.IDs()...)
	return c
}

// IDs returns the members' ids.
func (c *Cluster) IDs() (ids []int) {
	for i := range c.Configs {
		ids = append(ids, i+1)
	}
	return ids
}

// TryStart starts a member. The caller closes it.
func (c *Cluster) TryStart(id int) (*cluster.Node, error) {
	config := c.Configs[id-1]
	config.Members = map[uint64]string{}
	for i, address := range c.Addresses {
		config.Members[uint64(i+1)] = address
	}
	return cluster.Start(c.Ctx, config, c.NewService, c.Options...)
}

// Start starts members.
func (c *Cluster) Start(ids ...int) {
	c.t.Helper()
	for _, id := range ids {
		node, err := c.TryStart(id)
		if err != nil {
			c.t.Fatal(err)
		}
		c.nodes[id] = node
	}
}

// Stop closes members.
func (c *Cluster) Stop(ids ...int) {
	c.t.Helper()
	for _, id := range ids {
		if err := c.nodes[id].Close(); err != nil {
			c.t.Errorf("member %d: %v", id, err)
		}
		delete(c.nodes, id)
	}
}

// Log is what all members have logged.
func (c *Cluster) Log() string {
	c.log.Lock()
	defer c.log.Unlock()
	return c.log.String()
}

// Leader waits for a leader.
func (c *Cluster) Leader() int {
	c.t.Helper()
	id, err := testcluster.Leader(c.Ctx, c.Addresses)
	if err != nil {
		c.t.Fatal(err)
	}
	return id
}

// Status asks a member for its status. It is empty if there is no answer.
func (c *Cluster) Status(id int) peers.Status {
	status, _ := testcluster.Status(c.Ctx, c.Addresses[id-1])
	return status
}

// Eventually waits for a condition.
func (c *Cluster) Eventually(what string, holds func() bool) {
	c.t.Helper()
	for !holds() {
		if c.Ctx.Err() != nil {
			c.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Client is a client whose methods Do and Ask fail the test on an error.
type Client struct {
	*client.Client

	cluster *Cluster
}

// Dial opens a session that lasts as long as the test.
func (c *Cluster) Dial(options ...client.DialOption) Client {
	c.t.Helper()
	dialled, err := client.Dial(c.Ctx, c.Addresses, options...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = dialled.Close() })
	return Client{dialled, c}
}

// Do makes a call.
func (c Client) Do(msg string, options ...client.CallOption) string {
	c.cluster.t.Helper()
	return c.text(c.Call(c.cluster.Ctx, []byte(msg), options...))
}

// Ask makes a query.
func (c Client) Ask(q string, options ...client.QueryOption) string {
	c.cluster.t.Helper()
	return c.text(c.Query(c.cluster.Ctx, []byte(q), options...))
}

// Follow watches a topic.
func (c Client) Follow(topic string) *client.Stream {
	c.cluster.t.Helper()
	first, stream, err := c.Watch(c.cluster.Ctx, topic, nil)
	c.text(first, err)
	return stream
}

// Next waits for a stream's next event.
func (c Client) Next(stream *client.Stream) string {
	c.cluster.t.Helper()
	return c.text(stream.Next(c.cluster.Ctx))
}

func (c Client) text(reply []byte, err error) string {
	c.cluster.t.Helper()
	if err != nil {
		c.cluster.t.Fatal(err)
	}
	return string(reply)
}

// Equal fails the test unless got is want.
func Equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
