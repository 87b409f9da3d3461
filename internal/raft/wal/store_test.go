package wal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

func TestOneSyncServesAllGroupsAndNoneACommitIndex(t *testing.T) {
	r := newRun(t, 1)
	updates := make([]pb.Update, 5)
	save := func(index, commit uint64) (syncs int) {
		for i := range updates {
			updates[i] = pb.Update{ShardID: uint64(i), Term: 1, Commit: commit}
			if index > 0 {
				updates[i].EntriesToSave = []pb.Entry{{Index: index, Term: 1}}
			}
		}
		before := r.disk.syncs
		r.must(r.store.SaveRaftState(updates, 1))
		return r.disk.syncs - before
	}
	save(1, 0)
	if entries, commit := save(2, 1), save(0, 2); entries != 1 || commit != 0 {
		t.Fatalf("entries took %d syncs and a commit index %d", entries, commit)
	}
	r.must(r.store.Close())
	r.reopen()
	if state, err := r.store.ReadRaftState(4, 0, 0); state.State.Commit != 2 {
		t.Fatal(state, err)
	}
}

func TestASteadyLogReusesItsFiles(t *testing.T) {
	r := newRun(t, 1)
	var madeEarly int
	for index := uint64(1); index <= 1000; index++ {
		r.must(r.store.SaveRaftState([]pb.Update{{EntriesToSave: []pb.Entry{{Index: index, Term: 1}}}}, 1))
		if index%16 == 0 {
			r.must(r.store.RemoveEntriesTo(0, 0, index-1))
		}
		for more := true; more; {
			more, _ = r.store.keepUp()
		}
		if index == 200 {
			madeEarly = r.disk.made
		}
	}
	if r.disk.made != madeEarly || len(r.disk.names) > 10 {
		t.Fatalf("%d files were made, then %d, and %d are left", madeEarly, r.disk.made, len(r.disk.names))
	}
}

func TestAThriftyLogGivesBackItsSpareFiles(t *testing.T) {
	r := newRun(t, 1)
	for index := uint64(1); index <= 40; index++ {
		r.must(r.store.SaveRaftState([]pb.Update{{EntriesToSave: []pb.Entry{{Index: index, Term: 1}}}}, 1))
	}
	r.must(r.store.RemoveEntriesTo(0, 0, 40))
	files := func(thrifty bool) int {
		r.store.SetThrifty(thrifty)
		for more := true; more; {
			more, _ = r.store.keepUp()
		}
		return len(r.store.used)
	}
	if usual, thrifty := files(false), files(true); usual < 2 || thrifty != 1 {
		t.Fatalf("it keeps %d used files, and %d when thrifty", usual, thrifty)
	}
}

func listing(t *testing.T, dir string) (listed string, size int64) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		listed, size = listed+fmt.Sprintln(path, info.Size(), info.ModTime()), size+info.Size()
	}
	return listed, size
}

// The second place is memory on Linux, where older kernels have no direct I/O.
func TestARealDiskAgreesWithTheModelAndAReaderChangesNothing(t *testing.T) {
	for _, parent := range []string{t.TempDir(), "/dev/shm"} {
		dir, err := os.MkdirTemp(parent, "wal")
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		r := &run{t: t, random: rand.New(rand.NewPCG(3, 0))}
		r.must(err)
		t.Cleanup(func() { r.must(os.RemoveAll(dir)) })
		for _, operations := range []int{10, 400, 400} {
			s, err := Open(dir)
			r.must(err)
			for range operations {
				r.must(r.after.randomOperation(r.random)(s))
			}
			r.must(errors.Join(r.after.check(s, false), s.Close()))

			before, size := listing(t, dir)
			s, err = OpenReadOnly(dir)
			r.must(err)
			r.must(r.after.check(s, false))
			if err := s.RemoveNodeData(0, 1); !errors.Is(err, errReadOnly) || s.Close() != nil {
				t.Fatal(err)
			}
			if after, _ := listing(t, dir); after != before || operations == 10 && size > 3<<20 {
				t.Fatalf("before:\n%safter:\n%s", before, after)
			}
		}
	}
}

func BenchmarkSave(b *testing.B) {
	for _, size := range []int{100, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s, err := Open(b.TempDir())
			if err != nil {
				b.Fatal(err)
			}
			defer func() { _ = s.Close() }()
			updates := []pb.Update{{EntriesToSave: []pb.Entry{{Term: 1, Cmd: make([]byte, size)}}}}
			entry := &updates[0].EntriesToSave[0]
			b.SetBytes(int64(size))
			for b.Loop() {
				entry.Index++
				if err = s.SaveRaftState(updates, 1); entry.Index%uint64(64<<20/diskSize(size)) == 0 {
					err = errors.Join(err, s.RemoveEntriesTo(0, 0, entry.Index))
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
