package plain

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
)

// Hashicorp is hashicorp/raft on raft-wal, which syncs once for each batch, with
// the largest batches that it allows.
var (
	Hashicorp = hashicorpWith("hashicorp", raft.DefaultConfig().CommitTimeout)
	// HashicorpPrompt soon tells followers of the last commit, which a flood's clock waits for.
	HashicorpPrompt = hashicorpWith("hashicorp-prompt", 5*time.Millisecond)
)

func hashicorpWith(role string, commitTimeout time.Duration) Library {
	return Library{Role: role, start: func(m member, state *echo) (replica, error) {
		return startHashicorp(m, state, commitTimeout)
	}}
}

type hashicorpReplica struct{ *raft.Raft }

func startHashicorp(m member, state *echo, commitTimeout time.Duration) (replica, error) {
	const cachedEntries, entriesBetweenSnapshots = 1 << 16, 1 << 19
	config := raft.DefaultConfig()
	config.LocalID, config.LogLevel = raft.ServerID(strconv.Itoa(m.id)), "warn"
	config.BatchApplyCh, config.MaxAppendEntries, config.CommitTimeout = true, 1024, commitTimeout
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = time.Second, entriesBetweenSnapshots, entriesBetweenSnapshots

	logDir := filepath.Join(m.dir, "log")
	if err := os.MkdirAll(logDir, 0o700); err != nil {
		return nil, err
	}
	store, err := wal.Open(logDir)
	if err != nil {
		return nil, err
	}
	cache, cacheErr := raft.NewLogCache(cachedEntries, store)
	snapshots, snapshotsErr := raft.NewFileSnapshotStore(m.dir, 1, os.Stderr)
	transport, transportErr := raft.NewTCPTransport(m.raftAddresses[m.id-1], nil, 3, 10*time.Second, os.Stderr)
	if err := errors.Join(cacheErr, snapshotsErr, transportErr); err != nil {
		return nil, err
	}
	var members raft.Configuration
	for i, address := range m.raftAddresses {
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(strconv.Itoa(i + 1)), Address: raft.ServerAddress(address)})
	}
	if err := raft.BootstrapCluster(config, cache, store, snapshots, transport, members); err != nil {
		return nil, err
	}
	node, err := raft.NewRaft(config, hashicorpMachine{state}, cache, store, snapshots, transport)
	return hashicorpReplica{node}, err
}

// propose drops the future: the state machine replies, and the client notices a gap.
func (r hashicorpReplica) propose(msg []byte) error {
	r.Apply(bytes.Clone(msg), 0)
	return nil
}

func (r hashicorpReplica) leads() bool { return r.State() == raft.Leader }

type hashicorpMachine struct{ *echo }

var _ raft.BatchingFSM = hashicorpMachine{}

func (m hashicorpMachine) Apply(entry *raft.Log) any {
	if entry.Type == raft.LogCommand {
		m.apply(entry.Data)
	}
	return nil
}

func (m hashicorpMachine) ApplyBatch(entries []*raft.Log) []any {
	for _, entry := range entries {
		m.Apply(entry)
	}
	return make([]any, len(entries))
}

func (m hashicorpMachine) Snapshot() (raft.FSMSnapshot, error) {
	return hashicorpSnapshot{frozen(m.count.Load())}, nil
}

func (m hashicorpMachine) Restore(r io.ReadCloser) error { return m.load(r) }

type hashicorpSnapshot struct{ frozen }

func (s hashicorpSnapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.save(sink); err != nil {
		return err
	}
	return sink.Close()
}

func (hashicorpSnapshot) Release() {}
