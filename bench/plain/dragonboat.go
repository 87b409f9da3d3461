package plain

import (
	"errors"
	"io"
	"time"

	"github.com/lni/dragonboat/v4"
	"github.com/lni/dragonboat/v4/client"
	"github.com/lni/dragonboat/v4/config"
	"github.com/lni/dragonboat/v4/plugin/tan"
	"github.com/lni/dragonboat/v4/statemachine"
)

// Dragonboat on each of its stores. Tan takes more entries a second, and Pebble
// syncs less often for a lone one.
var (
	DragonboatTan    = dragonboatOn("dragonboat-tan", tan.Factory, config.GetTinyMemLogDBConfig()) // more would only take memory
	DragonboatPebble = dragonboatOn("dragonboat-pebble", nil, config.GetDefaultLogDBConfig())
)

const shard = 1

type dragonboatReplica struct {
	id      uint64
	host    *dragonboat.NodeHost
	user    dragonboat.INodeUser
	session *client.Session
	// requests is a ring of the latest proposals, kept to be returned to their pool.
	requests [1 << 15]*dragonboat.RequestState
	next     int
}

func dragonboatOn(role string, store config.LogDBFactory, storeConfig config.LogDBConfig) Library {
	storeConfig.Shards = 1
	return Library{Role: role, start: func(m member, state *echo) (replica, error) {
		host, err := dragonboat.NewNodeHost(config.NodeHostConfig{
			NodeHostDir:    m.dir,
			RTTMillisecond: 50,
			RaftAddress:    m.raftAddresses[m.id-1],
			Expert: config.ExpertConfig{
				LogDBFactory: store,
				LogDB:        storeConfig,
				Engine:       config.EngineConfig{ExecShards: 1, CommitShards: 1, ApplyShards: 1, SnapshotShards: 1, CloseShards: 1},
			},
		})
		if err != nil {
			return nil, err
		}
		return startShard(host, m, state)
	}}
}

func startShard(host *dragonboat.NodeHost, m member, state *echo) (replica, error) {
	const entriesBetweenSnapshots = 1 << 20
	members := map[uint64]string{}
	for i, address := range m.raftAddresses {
		members[uint64(i+1)] = address
	}
	newMachine := func(uint64, uint64) statemachine.IConcurrentStateMachine { return dragonboatMachine{state} }
	err := host.StartConcurrentReplica(members, false, newMachine, config.Config{
		ShardID: shard, ReplicaID: uint64(m.id), ElectionRTT: 20, HeartbeatRTT: 2, CheckQuorum: true, PreVote: true,
		SnapshotEntries: entriesBetweenSnapshots, CompactionOverhead: entriesBetweenSnapshots,
	})
	if err != nil {
		return nil, err
	}
	user, err := host.GetNodeUser(shard)
	return &dragonboatReplica{id: uint64(m.id), host: host, user: user, session: host.GetNoOPSession(shard)}, err
}

func (r *dragonboatReplica) propose(msg []byte) (err error) {
	r.next = (r.next + 1) % len(r.requests)
	if oldest := r.requests[r.next]; oldest != nil {
		oldest.Release() // which does nothing if it is still in flight
	}
	for {
		r.requests[r.next], err = r.user.Propose(r.session, msg, time.Minute)
		if !errors.Is(err, dragonboat.ErrSystemBusy) {
			return err
		}
		time.Sleep(100 * time.Microsecond)
	}
}

func (r *dragonboatReplica) leads() bool {
	leader, _, known, err := r.host.GetLeaderID(shard)
	return err == nil && known && leader == r.id
}

type dragonboatMachine struct{ *echo }

func (m dragonboatMachine) Update(entries []statemachine.Entry) ([]statemachine.Entry, error) {
	for i := range entries {
		m.apply(entries[i].Cmd)
	}
	return entries, nil
}

func (m dragonboatMachine) PrepareSnapshot() (any, error) { return frozen(m.count.Load()), nil }

func (dragonboatMachine) SaveSnapshot(state any, w io.Writer, _ statemachine.ISnapshotFileCollection, _ <-chan struct{}) error {
	return state.(frozen).save(w)
}

func (m dragonboatMachine) RecoverFromSnapshot(r io.Reader, _ []statemachine.SnapshotFile, _ <-chan struct{}) error {
	return m.load(r)
}

func (dragonboatMachine) Lookup(any) (any, error) { return nil, errors.ErrUnsupported }

func (dragonboatMachine) Close() error { return nil }
