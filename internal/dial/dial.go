// Package dial finds, for a client, a member that will take its connection.
package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/conn"
)

const (
	// A frozen member accepts connections and never answers, so the first
	// attempts are short. They grow only while nobody answers in time.
	firstAttemptTimeout = 500 * time.Millisecond
	lastAttemptTimeout  = 8 * time.Second

	firstPause = 5 * time.Millisecond
	lastPause  = 200 * time.Millisecond
)

// ErrOtherCluster means that every known address belongs to another cluster.
var ErrOtherCluster = errors.New("the cluster has been replaced by another")

// Options is what a client's options set. It is here so that a node can make
// an option that users cannot.
type Options struct {
	ClusterID      string
	SessionTimeout time.Duration
	Events         bool
	// Local replaces the network for a leader task. Its errors are final.
	Local func(conn.Endpoint) (net.Conn, error)
}

// Finder remembers what members have said of their cluster.
// It is safe for concurrent use.
type Finder struct {
	local func(conn.Endpoint) (net.Conn, error)
	seeds []string

	mu        sync.Mutex
	clusterID string
	members   []string
	leader    string // the address at which it last accepted a connection
	suspect   string // tried last
}

// NewFinder returns a finder that starts from the given addresses.
func NewFinder(seeds []string, options Options) *Finder {
	return &Finder{local: options.Local, seeds: seeds, clusterID: options.ClusterID}
}

// ClusterID is empty until it is given or a member has accepted a connection.
func (f *Finder) ClusterID() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.clusterID
}

// Leader is the address of the last leader found.
func (f *Finder) Leader() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.leader
}

// Suspect makes later searches try address last, after its connection broke.
func (f *Finder) Suspect(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.suspect = address
}

// Search says what to look for.
type Search struct {
	Endpoint conn.Endpoint
	// Only, if set, is the one address to try.
	Only string
	// Impatient returns the first refusal that is not temporary.
	Impatient bool
	// Failed, if set, is told of each attempt that fails.
	Failed func(error)
}

// Find tries members until one accepts, ctx ends or there is no hope.
// It returns the socket and its address.
func (f *Finder) Find(ctx context.Context, search Search) (net.Conn, string, error) {
	if f.local != nil {
		socket, err := f.local(search.Endpoint)
		return socket, "", err
	}
	timeout, cause := firstAttemptTimeout, errors.New("no member was tried")
	for pause := firstPause; ; pause = min(pause*3/2, lastPause) {
		r := round{finder: f, search: search, timeout: timeout, queue: f.candidates(search)}
		socket, address, err := r.run(ctx)
		if socket != nil || err != nil {
			return socket, address, err
		}
		if r.cause != nil {
			cause = r.cause
			if search.Failed != nil {
				search.Failed(cause)
			}
		}
		if r.slow {
			timeout = min(2*timeout, lastAttemptTimeout)
		}
		select {
		case <-ctx.Done():
			return nil, "", fmt.Errorf("%w; last: %v", context.Cause(ctx), cause) //nolint:errorlint // the cause is for people only
		case <-time.After(pause):
		}
	}
}

func (f *Finder) candidates(search Search) []string {
	if search.Only != "" {
		return []string{search.Only}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	all := slices.Concat(f.seeds, f.members)
	if f.leader != "" && search.Endpoint != conn.StaleQuery {
		all = slices.Insert(all, 0, f.leader)
	}
	if slices.Contains(all, f.suspect) {
		all = append(slices.DeleteFunc(all, func(a string) bool { return a == f.suspect }), f.suspect)
	}
	return all
}

func (f *Finder) accepted(address string, endpoint conn.Endpoint, greeting conn.Greeting) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusterID, f.members = greeting.ClusterID, greeting.Members
	if endpoint != conn.StaleQuery {
		f.leader = address
	}
	if f.suspect == address {
		f.suspect = ""
	}
}

// AwaitLeader waits until the cluster at these addresses takes clients. It opens
// no session, so the service sees nothing of it.
func AwaitLeader(ctx context.Context, addresses []string) error {
	socket, _, err := NewFinder(addresses, Options{}).Find(ctx, Search{Endpoint: conn.Query})
	if err != nil {
		return err
	}
	return socket.Close()
}
