package servicetest

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest/internal/state"
)

// An inspection compares the replicas' memory, and restores one from its snapshot.
// Its cost grows with the state, so it is paid for from a credit: enough at first
// for every step of an ordinary test, and then only what the steps earn. That
// keeps a test linear, and the spacing the same on every run.
const (
	initialCredit = 200_000
	creditPerWork = 1
	// An inspection costs baseCost, and one for each value and each snapshotBytesPerUnit.
	baseCost             = 50
	snapshotBytesPerUnit = 32
	// markedValues bounds the memory of the marks that are kept side by side.
	markedValues = 200_000
)

// mark is the live replica's state after some steps.
type mark struct {
	steps int
	// since is the steps at the inspection before.
	since int
	// work is about what it costs to get here again and compare.
	work  int
	state *state.State
}

type inspector struct {
	credit, cost int
	stale        bool // the service has run since the last inspection

	last     mark
	snapshot []byte // taken at last
	// frozen is the follower's snapshot, begun at last and not yet written.
	frozen *machine.Capture
	// marks are every inspection at first, and then one each time that the work doubles.
	marks  []mark
	marked int

	// idle is an instance that is never called, and so must stay as it was made.
	idle      service.ClusteredService
	idleState *state.State
}

func newInspector(idle service.ClusteredService) inspector {
	return inspector{credit: initialCredit, idle: idle, idleState: state.Of(idle)}
}

func (rs *replicaSet) inspectIfAffordable() error {
	if rs.credit < rs.cost {
		return nil
	}
	return rs.inspect()
}

func (rs *replicaSet) inspect() error {
	if !rs.stale {
		return nil
	}
	now := mark{steps: len(rs.steps), since: rs.last.steps, state: state.Of(rs.live.service)}
	if err := rs.checkIdle(now); err != nil {
		return err
	}
	for _, r := range []*replica{rs.follower, rs.restored} {
		if err := rs.require(now, r, r.suspect); err != nil {
			return err
		}
	}
	snapshot, err := rs.restore(now)
	if err != nil {
		return err
	}
	if err := rs.checkFrozen(); err != nil {
		return err
	}
	if err := rs.exchangeSnapshots(now, snapshot); err != nil {
		return err
	}

	rs.cost = baseCost + now.state.Size + len(snapshot)/snapshotBytesPerUnit
	rs.credit -= rs.cost
	now.work = max(rs.work+rs.cost/4, rs.last.work)
	if rs.marked += now.state.Size + baseCost; rs.marked < markedValues || len(rs.marks) == 0 || now.work >= 2*rs.marks[len(rs.marks)-1].work {
		rs.marks = append(rs.marks, now)
	}
	rs.last, rs.snapshot, rs.stale = now, snapshot, false
	return nil
}

// require fails unless r is in the marked state.
func (rs *replicaSet) require(want mark, r *replica, suspect *cause) error {
	d := rs.compare(want, r)
	if d == nil {
		return nil
	}
	d.on.suspect = suspect
	return rs.diagnose(d)
}

func (rs *replicaSet) checkIdle(now mark) error {
	found := state.Compare(rs.idleState, state.Of(rs.idle), nil)
	if found == nil {
		return nil
	}
	return fmt.Errorf("%s changed in an instance that was never called, %s\n  before: %s\n  after:  %s\n%v",
		found.Path, rs.place(now), found.A, found.B, instancesShareMemory)
}

// restore replaces the restored replica from its own snapshot, and returns that.
func (rs *replicaSet) restore(now mark) ([]byte, error) {
	capture := rs.restored.machine.Capture()
	snapshot, err := rs.restored.write(capture)
	if err != nil {
		return nil, rs.snapshotFailed("take a snapshot", now, err)
	}
	saver := *rs.restored
	saver.name = "a replica that took a snapshot"
	if err := rs.require(now, &saver, snapshotChangesState); err != nil {
		return nil, err
	}
	rs.restored, err = rs.load(rs.restored.profile, snapshot, now)
	return snapshot, err
}

// load starts a replica from a snapshot, which must give the marked state.
func (rs *replicaSet) load(p profile, snapshot []byte, want mark) (*replica, error) {
	r, err := p.start(snapshot)
	if err != nil {
		return nil, fmt.Errorf("%w\n%v", rs.snapshotFailed("start "+p.name, want, err), p.suspect)
	}
	return r, rs.require(want, r, p.suspect)
}

// checkFrozen writes the snapshot that was begun some steps ago, as a node does
// while messages flow, and begins the next.
func (rs *replicaSet) checkFrozen() error {
	if rs.frozen != nil {
		snapshot, err := rs.follower.write(rs.frozen)
		if err != nil {
			return fmt.Errorf("%w\n%v", rs.snapshotFailed("write the snapshot that was frozen", rs.last, err), freezeSeesChanges)
		}
		late := profile{name: "a replica restored from a late write", suspect: freezeSeesChanges, newService: rs.live.newService}
		if _, err := rs.load(late, snapshot, rs.last); err != nil {
			return err
		}
	}
	if _, freezes := rs.follower.service.(service.Freezer); freezes {
		rs.frozen = rs.follower.machine.Capture()
	}
	return nil
}

// exchangeSnapshots has the two binaries load each other's. Their memory is laid
// out differently, so each result is compared with a replica of the same binary.
func (rs *replicaSet) exchangeSnapshots(now mark, snapshot []byte) error {
	for i, other := range rs.others {
		theirs, err := other.snapshot()
		if err != nil {
			return rs.snapshotFailed("take the other binary's snapshot", now, err)
		}
		ours := profile{name: "a replica restored from the other binary's snapshot", suspect: snapshotsDisagree, newService: rs.live.newService}
		if _, err := rs.load(ours, theirs, now); err != nil {
			return err
		}
		loader, want := other.profile, now
		loader.name, loader.suspect, want.state = "the other binary, restored from this one's snapshot", snapshotsDisagree, state.Of(other.service)
		if rs.others[i], err = rs.load(loader, snapshot, want); err != nil {
			return err
		}
		rs.others[i].profile = other.profile
	}
	return nil
}

func (rs *replicaSet) snapshotFailed(action string, at mark, err error) error {
	return fmt.Errorf("cannot %s, %s\n%w", action, rs.place(at), err)
}

// place names the steps between a mark and the inspection before it.
func (rs *replicaSet) place(m mark) string {
	var last *step
	count := 0
	for _, s := range rs.steps[m.since:m.steps] {
		if s.from != nil || len(s.trace) > 0 {
			last, count = s, count+1
		}
	}
	if count > 1 {
		return fmt.Sprintf("within the %d steps that end with %s", count, last.describe(len(last.trace)))
	}
	return "after " + last.describe(len(last.trace))
}
