// Package transport carries dragonboat's messages over Lockstep's one port.
//
// Raft knows replicas by logical names, which are resolved at each dial, so a
// member's host and IP address may change.
package transport

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lni/dragonboat/v4/config"
	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/conn"
)

const namePrefix = "replica-"

// connLimits allows the largest message that dragonboat builds, which has up to
// 64 MiB of entries.
var connLimits = conn.Limits{MaxBody: 80 << 20, Silence: 6 * time.Second, Ping: 2 * time.Second}

// Name is a replica's address as Raft knows it.
func Name(replicaID uint64) string { return namePrefix + strconv.FormatUint(replicaID, 10) }

func parseName(name string) (replicaID uint64, ok bool) {
	digits, ok := strings.CutPrefix(name, namePrefix)
	replicaID, err := strconv.ParseUint(digits, 10, 64)
	return replicaID, ok && err == nil
}

// Dialer opens an upgraded connection to a replica.
type Dialer func(ctx context.Context, replicaID uint64, endpoint conn.Endpoint) (net.Conn, error)

// Hooks are the host's say in what the transport carries.
type Hooks struct {
	// AwaitRoom reports whether a group can take this many more bytes of entries, within the timeout.
	AwaitRoom func(groupID uint64, size int, timeout time.Duration) bool
	// Answered is told of each follower's answer to its leader.
	Answered func(*pb.Message)
	// Sending may change each message before it leaves, and reports whether it must not be held back.
	Sending func(*pb.Message) (urgent bool)
	// Runs reports whether a replica runs here. No other sends or takes any part of a snapshot.
	Runs func(groupID, replicaID uint64) bool
	// Vet says why a snapshot's file must not be sent, or is nil.
	Vet func(groupID uint64, path string) error
}

// Transport is both dragonboat's transport and its factory.
type Transport struct {
	dial  Dialer
	hooks Hooks
	log   zerolog.Logger

	onMessages raftio.MessageHandler
	onChunk    raftio.ChunkHandler

	behind behind

	serving sync.RWMutex // read-locked while a handler runs
	stopped atomic.Bool
}

// New returns a transport that has no connection yet.
func New(dial Dialer, hooks Hooks, log zerolog.Logger) *Transport {
	return &Transport{dial: dial, hooks: hooks, log: log}
}

// Create implements [config.TransportFactory].
func (t *Transport) Create(_ config.NodeHostConfig, onMessages raftio.MessageHandler, onChunk raftio.ChunkHandler) raftio.ITransport {
	t.onMessages, t.onChunk = onMessages, onChunk
	return t
}

// Validate implements [config.TransportFactory].
func (*Transport) Validate(name string) bool {
	_, ok := parseName(name)
	return ok
}

// Name implements [raftio.ITransport].
func (*Transport) Name() string { return "lockstep" }

// Start implements [raftio.ITransport]. The node does the listening.
func (*Transport) Start() error { return nil }

// Stop makes the member deaf and silent. It waits for handlers that are running.
func (t *Transport) Stop() {
	t.serving.Lock()
	defer t.serving.Unlock()
	t.stopped.Store(true)
}

// Close implements [raftio.ITransport]. Dragonboat closes each connection itself.
func (*Transport) Close() error { return nil }

// GetConnection implements [raftio.ITransport].
func (t *Transport) GetConnection(ctx context.Context, target string) (raftio.IConnection, error) {
	return &messageSender{transport: t, ctx: ctx, target: target, endpoint: conn.RaftMessages}, nil
}

// GetSnapshotConnection implements [raftio.ITransport].
func (t *Transport) GetSnapshotConnection(ctx context.Context, target string) (raftio.ISnapshotConnection, error) {
	s := &chunkSender{sender{transport: t, ctx: ctx, target: target, endpoint: conn.RaftSnapshot}}
	if err := s.dial(); err != nil {
		return nil, err
	}
	return s, nil
}
