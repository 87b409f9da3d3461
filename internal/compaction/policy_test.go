package compaction_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/compaction"
)

// run feeds a policy entries of 10 bytes, and returns the log sizes at which it took snapshots.
func run(p *compaction.Policy, entries, snapshotSize uint64) (taken []uint64) {
	for index := uint64(1); index <= entries; index++ {
		if at := (compaction.Point{Index: index, Bytes: 10 * index}); p.Observe(at, snapshotSize) {
			p.Taken(at)
			taken = append(taken, at.Bytes)
		}
	}
	return taken
}

func TestMembersTakeSnapshotsAtDifferentPlaces(t *testing.T) {
	for rank, want := range [][]uint64{{900, 1800, 2700}, {600, 1500, 2400}, {450, 1200, 2100}} {
		if got := run(&compaction.Policy{Floor: 900, Rank: uint64(rank), Members: 3}, 280, 0); !slices.Equal(got, want) {
			t.Errorf("rank %d took snapshots at %v", rank, got)
		}
	}
}

func TestALargeSnapshotIsTakenLessOften(t *testing.T) {
	if got := run(&compaction.Policy{Floor: 100, Members: 1}, 200, 700); !slices.Equal(got, []uint64{800, 1600}) {
		t.Fatal(got)
	}
}

func TestLogIsKeptForAMemberThatIsBehindButOnlyWithinTheLimit(t *testing.T) {
	p := &compaction.Policy{Floor: 160, Members: 1}
	run(p, 1000, 0)
	at := compaction.Point{Index: 1000, Bytes: 10_000}
	if got := []uint64{p.CompactTo(at, 1005), p.CompactTo(at, 970), p.CompactTo(at, 0)}; !slices.Equal(got, []uint64{999, 970, 936}) {
		t.Fatal(got)
	}
}
