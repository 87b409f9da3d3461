// Package compaction decides when a member takes a snapshot and how much log it
// keeps, so that disk and restart time stay bounded.
package compaction

// retainedIntervals of log are the most that is kept for a member that is behind.
// One that is further back gets a snapshot instead.
const retainedIntervals = 4

// Floor is the least log between one group's snapshots, on a member with this many groups.
// Past eight, they share what eight would have, down to 1 MiB each.
func Floor(configured uint64, groups int) uint64 {
	const unshared, least = 8, 1 << 20
	floor := configured
	for sharing := unshared; sharing < groups && floor/2 >= least; sharing *= 2 {
		floor /= 2 // in steps, so that members mostly agree
	}
	return floor
}

// Point is a place in the log.
type Point struct {
	Index uint64
	// Bytes is the size of the log up to here. It is the same on every member.
	Bytes uint64
}

// Policy is one member's schedule. It reads no clock and does no I/O.
type Policy struct {
	// Floor is the least log, in bytes, between snapshots.
	Floor uint64
	// Rank is this member's place among Members, from 0. It staggers snapshots,
	// so that a majority is not pausing at once.
	Rank, Members uint64

	snapshotAt uint64  // log bytes at the last snapshot
	history    []Point // oldest first, within the retention limit
}

// interval is at least the snapshot's size, so snapshots at most double the
// bytes written. It goes in steps, so that members agree on it.
func (p *Policy) interval(snapshotSize uint64) uint64 {
	interval := p.Floor
	for interval < snapshotSize {
		interval *= 2
	}
	return interval
}

// Begin notes the snapshot from which the member started, which is zero if there is none.
func (p *Policy) Begin(at Point) { p.snapshotAt, p.history = at.Bytes, []Point{at} }

// Observe notes that the member has applied up to here, and reports whether a snapshot is due.
func (p *Policy) Observe(at Point, snapshotSize uint64) (due bool) {
	interval := p.interval(snapshotSize)
	const resolution = 16 // points kept for each interval
	if last := len(p.history) - 1; at.Index > 0 && (last < 0 || at.Bytes >= p.history[last].Bytes+interval/resolution) {
		p.history = append(p.history, at)
	}
	for len(p.history) > 1 && at.Bytes-p.history[0].Bytes > retainedIntervals*interval {
		p.history = p.history[1:]
	}
	shift := interval * p.Rank / p.Members
	return at.Bytes-p.snapshotAt >= interval/2 && (at.Bytes+shift)/interval > (p.snapshotAt+shift)/interval
}

// CompactTo returns the last index to remove after a snapshot taken at or after
// at, or 0 for none, given the index that all other members have applied.
func (p *Policy) CompactTo(at Point, othersApplied uint64) uint64 {
	if len(p.history) == 0 || at.Index == 0 {
		return 0
	}
	return min(max(othersApplied, p.history[0].Index), at.Index-1)
}

// Taken notes that there is a snapshot of the log up to here.
func (p *Policy) Taken(at Point) { p.snapshotAt = at.Bytes }
