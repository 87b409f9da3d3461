// Package raft runs Raft groups on dragonboat. It is the only code that imports
// dragonboat, and it keeps that library's traps from the rest of Lockstep.
package raft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/lni/dragonboat/v4"
	"github.com/lni/dragonboat/v4/config"
	"github.com/lni/vfs"
	"github.com/rs/zerolog"
	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/raft/transport"
	"github.com/lockstep/lockstep/internal/raft/wal"
)

const (
	// Ticks are coarse because each wakes several goroutines of an idle member.
	electionTicks  = 6
	heartbeatTicks = 1
	// MinElectionTimeout gives dragonboat's smallest tick, a millisecond.
	MinElectionTimeout = electionTicks * time.Millisecond

	// One worker steps all groups, so that they share each sync of the log. Groups whose
	// ids are equal modulo catalog.Lanes share a worker for their services.
	snapshotWorkers = 4

	// Messages to a member past maxSendQueueSize are dropped, and Raft sends them again.
	maxSendQueueSize = 32 << 20
)

// Config describes one member's Raft host.
type Config struct {
	// Dir is for this package alone.
	Dir       string
	ClusterID string
	// ReplicaID is this member's in the default group. It is never used by another directory.
	ReplicaID uint64
	// Dial connects to the member with such an id, wherever it listens now.
	Dial transport.Dialer
	// Synced is told how long each write to the log took.
	Synced func(time.Duration)
	// ElectionTimeout is the least silence after which a follower stands for election.
	ElectionTimeout time.Duration
	// Fail is told if the disk fails. The host then stands still for good.
	Fail func(error)
	Log  zerolog.Logger
}

// Host is a member's Raft engine, log store and transport.
type Host struct {
	config    Config
	layout    layout
	engine    *dragonboat.NodeHost
	store     *store
	transport *transport.Transport
	groups    groups
	halted    context.Context

	running, withdrawn, refusing atomic.Bool
	saidFull                     time.Time // guarded by the log, whose writers take turns
}

// StartHost opens the directory. It runs no group yet.
func StartHost(cfg Config) (_ *Host, err error) {
	defer recoverAsError(&err)
	routeLogs(cfg.Log)
	shrinkBuffers()
	deployment := deploymentOf(cfg.ClusterID)
	h := &Host{config: cfg}
	if h.layout, err = prepareLayout(cfg.Dir, deployment); err != nil {
		return nil, err
	}
	log, err := wal.Open(h.layout.logDir)
	if err != nil {
		return nil, err
	}
	log.AwaitRoom = h.awaitDisk
	halted, halt := context.WithCancelCause(context.Background())
	fail := func(err error) {
		halt(err)
		cfg.Fail(err)
	}
	h.halted, h.store = halted, &store{Store: log, layout: h.layout, groups: &h.groups, synced: cfg.Synced, halted: halted, halt: fail}
	hooks := transport.Hooks{AwaitRoom: h.awaitRoom, Answered: h.groups.answered, Sending: h.groups.sending, Runs: h.groups.runs, Vet: h.vetSnapshot}
	h.transport = transport.New(cfg.Dial, hooks, cfg.Log)
	h.engine, err = dragonboat.NewNodeHost(config.NodeHostConfig{
		DeploymentID:      deployment,
		NodeHostDir:       h.layout.engineDir,
		RTTMillisecond:    uint64(cfg.ElectionTimeout / MinElectionTimeout),
		RaftAddress:       transport.Name(cfg.ReplicaID),
		RaftEventListener: &h.groups,
		MaxSendQueueSize:  maxSendQueueSize,
		Expert: config.ExpertConfig{
			LogDBFactory:     storeFactory{h.store},
			FS:               snapshotFS{FS: vfs.Default, aborted: h.groups.abortSnapshot, erased: h.groups.erased, halt: fail},
			TransportFactory: h.transport,
			Engine:           config.EngineConfig{ExecShards: 1, CommitShards: 1, ApplyShards: catalog.Lanes, SnapshotShards: snapshotWorkers, CloseShards: 1},
		},
	})
	if h.engine == nil { // it can return neither a host nor an error
		_ = log.Close()
		return nil, fmt.Errorf("cannot open the Raft state in %s: %w", cfg.Dir, cmp.Or(err, errors.New("its files are unreadable")))
	}
	return h, nil
}

// deploymentOf is never zero, which would mean "unmanaged".
func deploymentOf(clusterID string) uint64 { return xxh3.HashString(clusterID) | 1 }

// Serve takes messages from another member until the connection ends, and closes it.
func (h *Host) Serve(endpoint conn.Endpoint, socket net.Conn) { h.transport.Serve(endpoint, socket) }

// Economize makes the host keep no spare files, or keep them again.
func (h *Host) Economize(on bool) { h.store.SetThrifty(on) }

// Refuse makes the host take no more entries from a leader, or take them again.
// It still votes.
func (h *Host) Refuse(refusing bool) { h.refusing.Store(refusing) }

func (h *Host) awaitRoom(groupID uint64, size int, timeout time.Duration) bool {
	g := h.groups.get(groupID)
	return g != nil && !h.refusing.Load() && g.backlog.awaitRoom(size, timeout)
}

// Withdraw cuts the member off from the others, so that they carry on without
// it at once. Its groups can still take snapshots.
func (h *Host) Withdraw() {
	h.withdrawn.Store(true)
	h.transport.Stop()
}

// awaitDisk holds Raft still, as a stalled disk would, when another program has
// taken the last of the room. A host that has yet to start, or is stopping, fails instead.
func (h *Host) awaitDisk(full error) bool {
	const retryInterval, sayInterval = 50 * time.Millisecond, time.Minute
	if !h.running.Load() || h.withdrawn.Load() {
		return false
	}
	if time.Since(h.saidFull) > sayInterval {
		h.saidFull = time.Now()
		h.config.Log.Warn().Err(full).Msg("the log waits for room on the disk: free some space")
	}
	time.Sleep(retryInterval)
	return true
}

// Close stops every group. Call it once, when nothing uses them any more.
func (h *Host) Close() error {
	h.Withdraw()
	closed := make(chan error, 1)
	go func() { closed <- h.closeEngine() }()
	select {
	case err := <-closed:
		return errors.Join(err, h.store.Store.Close())
	case <-h.halted.Done(): // the engine waits for a goroutine that never returns
		_ = h.store.Store.Close() // it fails as before
		return context.Cause(h.halted)
	}
}

func (h *Host) closeEngine() (err error) {
	defer recoverAsError(&err)
	h.engine.Close()
	return nil
}

// recoverAsError is for calls into dragonboat, which panics when its files are wrong.
func recoverAsError(err *error) {
	if value := recover(); value != nil {
		*err = errors.New(firstLine(fmt.Sprint(value)))
	}
}

// OwnProcess says that the process runs one host and nothing that a stall of its disk could harm.
func OwnProcess() { wal.KeepProcessor.Store(true) }
