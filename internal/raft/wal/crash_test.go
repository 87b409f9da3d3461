package wal

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

var seeds = flag.Uint64("seeds", 25, "how many seeded runs TestPowerCuts makes")

// run is a store on a fake disk, beside its model.
type run struct {
	t      *testing.T
	random *rand.Rand
	disk   *fakeDisk
	store  *Store
	// before and after are the model around the operation in progress.
	before, after model
}

func newRun(t *testing.T, seed uint64) *run {
	t.Helper()
	r := &run{t: t, random: rand.New(rand.NewPCG(seed, 0)), disk: newFakeDisk()}
	r.reopen()
	return r
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *run) reopen() {
	r.t.Helper()
	var err error
	r.store, err = open(r.disk, tinySizes)
	r.must(err)
}

func (r *run) step() error {
	if err := r.after.randomOperation(r.random)(r.store); err != nil {
		return err
	}
	r.before = r.after
	for r.random.IntN(3) > 0 {
		_, _ = r.store.keepUp() // a failure that matters is in r.store.err
	}
	if r.random.IntN(8) == 0 {
		_ = r.store.moveMark()
	}
	return r.store.err
}

func (r *run) steps(n int) {
	r.t.Helper()
	for range n {
		r.must(r.step())
	}
}

// survives checks that a store holds all of the operation in progress or none of it.
func (r *run) survives(s *Store) (model, error) {
	after, before := r.after, r.before
	for i := range after { // the batch in progress may be the one that saves them
		after[i].savedCommit = min(after[i].savedCommit, before[i].savedCommit)
	}
	errAfter := after.check(s, true)
	if errAfter == nil {
		return after, nil
	}
	if errBefore := before.check(s, true); errBefore != nil {
		return model{}, errors.Join(errAfter, errBefore)
	}
	return before, nil
}

var errCrash = errors.New("the process died")

// cutAtEveryChange tries a power cut before each write and sync, and now and
// then makes the process die there.
func (r *run) cutAtEveryChange(cuts *int) {
	disk := r.disk
	disk.beforeChange = func() error {
		*cuts++
		s, err := open(disk.afterPowerCut(r.random), tinySizes)
		if err == nil {
			_, err = r.survives(s)
		}
		if err != nil {
			r.t.Fatalf("after power cut %d: %v", *cuts, err)
		}
		if r.random.IntN(25) == 0 {
			return errCrash
		}
		return nil
	}
}

// recover restarts after a death, with or without a power cut, and may die again meanwhile.
func (r *run) recover(cuts *int) {
	for err := errCrash; err != nil; r.store, err = open(r.disk, tinySizes) {
		if !errors.Is(err, errCrash) {
			r.t.Fatal(err)
		}
		if r.random.IntN(2) == 0 {
			r.disk = r.disk.afterPowerCut(r.random)
			r.cutAtEveryChange(cuts)
		}
	}
	found, err := r.survives(r.store)
	r.must(err)
	r.before, r.after = found, found
}

func TestPowerCutsLoseNothingSyncedAndTearNoBatch(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, cuts := newRun(t, seed), 0
			r.cutAtEveryChange(&cuts)
			for range 100 {
				if err := r.step(); errors.Is(err, errCrash) {
					r.recover(&cuts)
				} else {
					r.must(errors.Join(err, r.after.check(r.store, false)))
				}
			}
			if cuts < 200 {
				t.Fatalf("only %d power cuts were tried", cuts)
			}
		})
	}
}

func TestTwoTornWritesAtOnePlaceDoNotAddUpToABatch(t *testing.T) {
	r := newRun(t, 1)
	r.steps(1)
	for _, lostSector := range []int64{1, 2} {
		seg := r.store.active()
		start := seg.end
		before := slices.Clone(r.disk.names[seg.name()].content[start+lostSector*sectorSize:][:sectorSize])
		entry := pb.Entry{Index: 1, Term: 1, Cmd: bytes.Repeat([]byte{byte(lostSector)}, 3000)}
		r.must(r.store.SaveRaftState([]pb.Update{{ShardID: modelGroups, EntriesToSave: []pb.Entry{entry}}}, 1))
		copy(r.disk.names[seg.name()].content[start+lostSector*sectorSize:], before)
		if r.reopen(); r.store.active().end != start {
			t.Fatalf("the log ends at %d, not %d", r.store.active().end, start)
		}
	}
}

func TestAFullDiskStopsNothingUntilANewFileIsNeeded(t *testing.T) {
	r := newRun(t, 1)
	r.must(r.store.SaveBootstrapInfo(0, 1, pb.Bootstrap{}))
	r.disk.beforeChange = func() error { return syscall.ENOSPC }
	if _, err := r.store.keepUp(); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	r.disk.beforeChange = func() error { return nil }
	r.must(r.store.RemoveNodeData(0, 1))
	r.steps(30)
	r.reopen()
	_, err := r.survives(r.store)
	r.must(err)
}

func TestAFailedSyncStopsAllWriting(t *testing.T) {
	r := newRun(t, 1)
	r.steps(20)
	r.disk.beforeChange = func() error { return errCrash }
	first := r.store.RemoveEntriesTo(0, 1, 0)
	r.disk.beforeChange = func() error {
		t.Fatal("the disk was changed after a failure")
		return nil
	}
	for _, err := range []error{first, r.step(), r.store.Close()} {
		if !errors.Is(err, errCrash) {
			t.Fatal(err)
		}
	}
}
