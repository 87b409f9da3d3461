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
	quiet         int // how many of the last groups get no operations
	thrifty       bool
	moves         int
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
	r.store.SetThrifty(r.thrifty)
	if err := r.after.randomOperationAmong(r.random, modelGroups-r.quiet)(r.store); err != nil {
		return err
	}
	r.before = r.after
	for r.random.IntN(3) > 0 {
		r.tend()
	}
	if r.random.IntN(8) == 0 {
		_ = r.store.moveMark()
	}
	return r.store.err
}

// tend does one piece of the upkeep goroutine's work, and reports whether there was any.
// A failure that matters is in r.store.err.
func (r *run) tend() bool {
	if more, _ := r.store.keepUp(); more {
		return true
	}
	moved, _ := r.store.move()
	if moved {
		r.moves++
	}
	return moved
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

func (r *run) stepOrRecover(cuts *int) {
	if err := r.step(); errors.Is(err, errCrash) {
		r.recover(cuts)
	} else {
		r.must(errors.Join(err, r.after.check(r.store, false)))
	}
}

// fallQuiet leaves the last group with entries in several segments, for moves to carry along.
func (r *run) fallQuiet() {
	r.t.Helper()
	for len(r.after[modelGroups-1].entries) < 8 {
		r.steps(1)
	}
	r.quiet, r.thrifty = 1, true
}

func TestPowerCutsLoseNothingSyncedAndTearNoBatch(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, cuts := newRun(t, seed), 0
			r.cutAtEveryChange(&cuts)
			for range 100 {
				r.stepOrRecover(&cuts)
			}
			if cuts < 200 {
				t.Fatalf("only %d power cuts were tried", cuts)
			}
		})
	}
}

func TestPowerCutsDuringMovesLoseNothing(t *testing.T) {
	for seed := range (*seeds + 2) / 3 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, cuts := newRun(t, seed), 0
			r.fallQuiet()
			r.cutAtEveryChange(&cuts)
			for step := 0; r.moves < 15; step++ {
				if r.stepOrRecover(&cuts); step == 1000 {
					t.Fatalf("only %d moves were made", r.moves)
				}
			}
			r.quiet = 0 // moved entries are replaced, compacted and removed
			for range 30 {
				r.stepOrRecover(&cuts)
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
