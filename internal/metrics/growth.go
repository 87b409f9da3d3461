package metrics

// work is what a replica has done.
type work struct{ callbacks, entries, logBytes, undone uint64 }

func (w *work) add(more work) {
	*w = work{w.callbacks + more.callbacks, w.entries + more.entries, w.logBytes + more.logBytes, w.undone + more.undone}
}

// growth makes counters of one replica's totals, which outlive the process, by counting from
// their first reading. A total itself falls back to a snapshot's at a restart or a rebuild,
// which Prometheus would take for a reset, and so for a burst of the group's whole history.
type growth struct {
	work

	replica uint64
	joining bool // at the last reading
	highest work
}

// newGrowth counts all that is undone, since that total begins with the process.
func newGrowth(r Replica) *growth {
	return &growth{replica: r.Replica, highest: work{callbacks: r.Position, entries: r.Applied, logBytes: r.LogBytes}}
}

// observe returns what is new. The history that a joining replica copies is not.
func (g *growth) observe(r Replica) work {
	rise := func(highest *uint64, total uint64) (by uint64) {
		by, *highest = total-min(total, *highest), max(total, *highest)
		return by
	}
	more := work{rise(&g.highest.callbacks, r.Position), rise(&g.highest.entries, r.Applied), rise(&g.highest.logBytes, r.LogBytes), rise(&g.highest.undone, r.Undone)}
	if g.joining {
		more = work{undone: more.undone}
	}
	g.joining = r.Joining
	g.add(more)
	return more
}
