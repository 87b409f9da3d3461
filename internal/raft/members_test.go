package raft

import (
	"bytes"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/lni/dragonboat/v4"
)

// startVoters is startPair with the joiner promoted.
func startVoters(t *testing.T) (founder, joiner *testReplica) {
	t.Helper()
	founder, joiner = startPair(t)
	founder.commit(t)
	founder.addJoiner(t)
	eventually(t, "the joiner votes", func() bool {
		seen, err := founder.Replicas(t.Context())
		return err == nil && joiner.CatchUp(t.Context()) == nil && founder.Promote(t.Context(), seen, 2) == nil
	})
	return founder, joiner
}

func TestTheLastButOneVoterOutlivesItsRemovalUntilTheOtherCannotForgetIt(t *testing.T) {
	founder, joiner := startVoters(t)
	eventually(t, "it is removed", func() bool {
		founder.OfferLeadership(1)
		seen, err := founder.Replicas(t.Context())
		if leader, _ := founder.Leader(); err == nil && leader == 1 && len(seen.Removed) == 0 {
			_ = founder.Remove(t.Context(), seen, 2) // the next look tells
		}
		return len(seen.Removed) == 1
	})

	onDisk, err := OpenStored(founder.host.config.Dir, "test", 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = onDisk.Close() }()
	own, _ := onDisk.Extent()
	if theirs, _ := joiner.Stored.Extent(); own.Committed != own.Last || theirs.Committed >= own.Last {
		t.Fatalf("the disk of the one that stays has %+v, and the other knows %+v", own, theirs)
	}
}

func TestAReplicaIsErasedWhileItSendsASnapshotThatIsNoLongerItsLatest(t *testing.T) {
	founder, joiner := startPair(t)
	founder.compact(t)
	dialling, erased := make(chan struct{}), make(chan struct{})
	holdSnapshots.Store(new(sync.OnceFunc(func() { close(dialling); <-erased })))
	defer holdSnapshots.Store(nil)
	founder.addJoiner(t)
	<-dialling
	latest := founder.compact(t)

	founder.host.StopGroup(founder.Group)
	err := founder.host.Erase(t.Context(), 1, 1)
	close(erased)
	eventually(t, "the sending has ended", func() bool {
		stacks := make([]byte, 1<<20)
		return !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("doSendSnapshot"))
	})
	if _, missing := os.Stat(latest); err != nil || missing == nil || joiner.state.restored.Load() || founder.host.halted.Err() != nil {
		t.Fatalf("erasing gave %v and left %v", err, missing)
	}
}

func TestALeaderThatCommitsItsOwnRemovalTellsTheOtherAndStartsAgainShortOfIt(t *testing.T) {
	founder, joiner := startVoters(t)
	eventually(t, "the leader has removed itself", func() bool {
		founder.OfferLeadership(1)
		if seen, err := founder.Replicas(t.Context()); err == nil {
			if leader, _ := founder.Leader(); leader == 1 {
				_ = founder.Remove(t.Context(), seen, 1) // it stops before it can say
			}
		}
		return founder.Removed()
	})
	joiner.commit(t) // which needs it to have heard

	if err := founder.Stored.log.Sync(); err != nil {
		t.Fatal(err)
	}
	again, err := founder.host.StartGroup(t.Context(), GroupConfig{ID: 1, ReplicaID: 1, Founders: []uint64{1}, Leaving: true, State: &stillState{}})
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "it counts itself a voter again", func() bool {
		info := founder.host.engine.GetNodeHostInfo(dragonboat.NodeHostInfoOption{SkipLogInfo: true}).ShardInfoList
		return len(info) == 1 && len(info[0].Replicas) == 2
	})
	if stored, _ := again.Stored.Extent(); again.Removed() || again.ownRemoval.Load() != stored.Last {
		t.Fatalf("its removal is at %d, in %+v", again.ownRemoval.Load(), stored)
	}
}
