package wal

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"testing"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

// crampedFile stops each write half-way while the disk is full.
type crampedFile struct {
	file

	full *bool
}

func (f crampedFile) writeSynced(p []byte, offset int64) error {
	if !*f.full {
		return f.file.writeSynced(p, offset)
	}
	_, err := f.WriteAt(p[:len(p)/blockSize/2*blockSize], offset)
	return errors.Join(err, syscall.ENOSPC)
}

// saveWhileFull saves an entry of several blocks. By the seed, it may need a new segment or a longer file.
func (r *run) saveWhileFull(full *bool) error {
	r.steps(10)
	r.prepareFiles()
	for _, seg := range slices.Concat(r.store.used, r.store.unused) {
		seg.file = crampedFile{seg.file, full}
	}
	p := &r.after[0]
	p.state.Term++
	entries := []pb.Entry{{Index: p.last() + 1, Term: p.state.Term, Cmd: bytes.Repeat([]byte{7}, (1+r.random.IntN(9))*blockSize)}}
	p.entries = slices.Concat(p.entries, entries)
	for i := range r.after {
		r.after[i].savedCommit = r.after[i].state.Commit
	}
	return r.store.SaveRaftState([]pb.Update{{ReplicaID: 1, State: p.state, EntriesToSave: entries}}, 1)
}

func (r *run) restartHolding(disk *fakeDisk, want model) {
	r.t.Helper()
	r.disk = disk
	r.reopen()
	r.must(want.check(r.store, true))
	r.before, r.after = want, want
}

func TestAWriteThatRanOutOfRoomIsRetriedWhole(t *testing.T) {
	for seed := range *seeds {
		r, full, waits := newRun(t, seed), true, 0
		r.store.AwaitRoom = func(err error) bool {
			waits++
			full = waits < 2
			return errors.Is(err, syscall.ENOSPC)
		}
		if r.must(r.saveWhileFull(&full)); waits != 2 {
			t.Fatalf("seed %d waited %d times", seed, waits)
		}
		r.must(r.after.check(r.store, false))
		saved, cut := r.after, r.disk.afterPowerCut(r.random)
		r.steps(10)
		r.restartHolding(r.disk.afterPowerCut(r.random), r.after)
		r.restartHolding(cut, saved)
	}
}

func TestAPowerCutWhileAwaitingRoomLosesOnlyThatWrite(t *testing.T) {
	for seed := range *seeds {
		r, full := newRun(t, seed), true
		var cuts []*fakeDisk
		r.store.AwaitRoom = func(error) bool {
			cuts = append(cuts, r.disk.clone(), r.disk.afterPowerCut(r.random), r.disk.afterPowerCut(r.random))
			return false
		}
		if err := r.saveWhileFull(&full); !errors.Is(err, syscall.ENOSPC) || len(cuts) != 3 {
			t.Fatalf("seed %d had %d cuts: %v", seed, len(cuts), err)
		}
		before := r.before
		for _, cut := range cuts {
			r.restartHolding(cut, before)
			r.steps(10)
			r.restartHolding(r.disk.afterPowerCut(r.random), r.after)
		}
	}
}
