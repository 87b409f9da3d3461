package history_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/history"
)

// compacted is a log of the even indexes, with a state at this one.
type compacted uint64

func (c compacted) Base() (uint64, io.ReadCloser, error) {
	if c == 0 {
		return 0, nil, nil
	}
	return uint64(c), io.NopCloser(strings.NewReader(fmt.Sprint("state", c))), nil
}

func (c compacted) Entries(after, last uint64) iter.Seq2[history.Entry, error] {
	return func(yield func(history.Entry, error) bool) {
		if after < uint64(c) {
			yield(history.Entry{}, history.ErrGone)
			return
		}
		for index := after/2*2 + 2; index <= last && yield(history.Entry{Index: index, Data: fmt.Append(nil, "e", index)}, nil); index += 2 {
		}
	}
}

func expect(t *testing.T, source history.Source, last uint64, want string) {
	t.Helper()
	base, state, err := source.Base()
	var got []byte
	if state != nil {
		got, err = io.ReadAll(state)
		err = errors.Join(err, state.Close())
	}
	for entry, failure := range source.Entries(base, last) {
		got, err = fmt.Appendf(got, " %d:%s", entry.Index, entry.Data), errors.Join(err, failure)
	}
	if string(got) != want || err != nil {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestABackupComesBackWholeOrNotAtAll(t *testing.T) {
	var stored bytes.Buffer
	must(t, history.WriteBackup(&stored, "cluster", history.PartOf(catalog.Default(), compacted(3), 7), history.PartOf(groupA(2), compacted(0), 2)))
	path, whole := filepath.Join(t.TempDir(), "backup"), stored.Bytes()
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i], append(bytes.Clone(whole), whole[i])} {
			must(t, os.WriteFile(path, damaged, 0o600))
			if _, err := history.OpenBackup(path); err == nil {
				t.Fatalf("damage at byte %d was not found", i)
			}
		}
	}
	must(t, os.WriteFile(path, whole, 0o600))
	backup, err := history.OpenBackup(path)
	must(t, err)
	expect(t, backup.Saved[0], backup.Saved[0].Last, "state3 4:e4 6:e6")
	expect(t, backup.Saved[1], backup.Saved[1].Last, " 2:e2")
	must(t, backup.Close())
}

func groupA(id uint64) catalog.Outline {
	return catalog.Outline{ID: id, Name: "a", Replicas: 3}
}

func TestAStateFromAfterTheCutIsNotWritten(t *testing.T) {
	err := history.WriteBackup(io.Discard, "cluster", history.PartOf(catalog.Default(), compacted(3), 7), history.PartOf(groupA(2), compacted(5), 4))
	if !errors.Is(err, history.ErrGone) || !strings.HasPrefix(err.Error(), "group a: ") {
		t.Fatal(err)
	}
}

func TestAGroupFindsOnlyItsOwnArchiveFromEveryFolderAboveIt(t *testing.T) {
	root, groups := t.TempDir(), []catalog.Outline{catalog.Default(), groupA(2), groupA(3)}
	for _, owner := range groups {
		must(t, os.MkdirAll(history.ArchiveDir(root, "cluster", owner, 1), 0o700))
	}
	for _, owner := range groups {
		dir := history.ArchiveDir(root, "cluster", owner, 1)
		for from := dir; from != filepath.Dir(root); from = filepath.Dir(from) {
			for _, seeker := range groups {
				found, err := history.FindArchives(from, "cluster", seeker)
				if must(t, err); slices.Contains(found, dir) != (seeker.ID == owner.ID) {
					t.Errorf("from %s, group %d finds %v", from, seeker.ID, found)
				}
			}
		}
	}
}

func TestAnArchiveBeginsWhereItsLogIsUnbroken(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "archive")
	extend := func(source compacted, last uint64) *history.Archive {
		archive, err := history.OpenArchive(dir)
		must(t, errors.Join(err, archive.Extend(source, last)))
		return archive
	}
	extend(0, 3)
	expect(t, extend(2, 6), 6, " 2:e2 4:e4 6:e6")
	expect(t, history.Join(extend(2, 6), 6, compacted(5)), 8, " 2:e2 4:e4 6:e6 8:e8")
	extend(9, 10) // the member was sent a snapshot
	expect(t, extend(10, 12), 12, "state9 10:e10 12:e12")
}
