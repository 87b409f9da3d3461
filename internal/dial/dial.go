// Package dial finds, for a client, a member that will take its connection.
package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/conn"
)

// errOtherCluster means that every known address belongs to another cluster.
var errOtherCluster = errors.New("the cluster has been replaced by another")

// Options is what a client's options set. It is here so that a node can make
// an option that users cannot.
type Options struct {
	ClusterID string
	// Group is empty for the default one. GroupID, if set, refuses a later group of that name.
	GroupID uint64
	Group   string
	// Members are those that an earlier session last heard of.
	Members        []string
	SessionTimeout time.Duration
	Events         bool
	// TLSPath is for package access, and TLS what that or the user made of it.
	TLSPath string
	TLS     *tls.Config
	// Token is asked at each connection.
	Token func() string
	// From is a member that dials for Principal, or for a leader task.
	From       uint64
	Principal  string
	LeaderTask bool
	// Local replaces the network for a leader task. Its errors are final.
	Local func(conn.Endpoint) (net.Conn, error)
}

// Finder remembers what members have said of their cluster.
// It is safe for concurrent use.
type Finder struct {
	options Options
	seeds   []string

	mu        sync.Mutex
	clusterID string
	groupID   uint64
	members   []string
	leader    string // the address at which it last accepted a connection
	suspect   string // tried last
}

// NewFinder returns a finder that starts from the given addresses.
func NewFinder(seeds []string, options Options) *Finder {
	return &Finder{options: options, seeds: seeds, members: options.Members, clusterID: options.ClusterID, groupID: options.GroupID}
}

// ClusterID is empty until it is given or a member has answered.
func (f *Finder) ClusterID() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.clusterID
}

// GroupID is 0 for the default group, and until a member has answered.
func (f *Finder) GroupID() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.groupID
}

// Leader is the address of the last leader found.
func (f *Finder) Leader() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.leader
}

// Addresses returns all that it knows of: those given, and then the members'.
func (f *Finder) Addresses() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	addresses := slices.Clone(f.seeds)
	for _, member := range f.members {
		if !slices.Contains(addresses, member) {
			addresses = append(addresses, member)
		}
	}
	return addresses
}

// Members returns the cluster's addresses as it last heard of them. They are read-only.
func (f *Finder) Members() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.members
}

// SetMembers takes in the cluster's addresses, as a member gave them.
func (f *Finder) SetMembers(addresses []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members = addresses
}

func (f *Finder) request(endpoint conn.Endpoint) conn.Request {
	f.mu.Lock()
	request := conn.Request{
		Endpoint: endpoint, ClusterID: f.clusterID, Group: f.options.Group, GroupID: f.groupID,
		From: f.options.From, Principal: f.options.Principal, LeaderTask: f.options.LeaderTask,
	}
	f.mu.Unlock()
	if f.options.Token != nil {
		request.Token = f.options.Token()
	}
	return request
}

// Suspect makes later searches try address last, after its connection broke.
func (f *Finder) Suspect(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.suspect = address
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

// pin keeps the client to the first cluster and group that it hears of.
func (f *Finder) pin(greeting conn.Greeting) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusterID, f.groupID = cmp.Or(f.clusterID, greeting.ClusterID), cmp.Or(f.groupID, greeting.GroupID)
}

func (f *Finder) accepted(address string, endpoint conn.Endpoint, greeting conn.Greeting) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusterID, f.groupID, f.members = greeting.ClusterID, greeting.GroupID, greeting.Members
	if endpoint != conn.StaleQuery {
		f.leader = address
	}
	if f.suspect == address {
		f.suspect = ""
	}
}

// AwaitLeader waits until the cluster at these addresses takes clients. It opens
// no session, so the service sees nothing of it.
func AwaitLeader(ctx context.Context, addresses []string, options ...func(*Options)) error {
	var o Options
	for _, option := range options {
		option(&o)
	}
	socket, _, err := NewFinder(addresses, o).Find(ctx, Search{Endpoint: conn.Query})
	if err != nil {
		return err
	}
	return socket.Close()
}
