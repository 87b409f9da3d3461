package servicetest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service/servicetest/internal/state"
)

// stepsWithCallers is how many steps note the test's lines.
const stepsWithCallers = 10_000

// replicaSet keeps replicas in step, and holds each to what the live one did.
// Its errors are the messages with which a test fails.
type replicaSet struct {
	options

	logf func(format string, args ...any)

	// live gives the test its answers, and takes no snapshots.
	live *replica
	// follower gets no queries, and has its buffers reused.
	follower *replica
	// restored is replaced from its own snapshot at each inspection.
	restored *replica
	// others run the binaries of [Beside].
	others []*replica

	steps []*step
	skip  []uint64 // the positions that panicked
	work  int      // of all steps
	roles state.Roles

	inspector
	rerunAt int // the number of steps at the last rerun
}

func newReplicaSet(t testing.TB, newService constructor, o options) (*replicaSet, error) {
	rs := &replicaSet{options: o, logf: t.Logf, roles: state.Roles{}}
	var err error
	start := func(p profile) *replica {
		r, failure := p.start(nil)
		if err == nil {
			err = failure
		}
		return r
	}
	rs.live = start(profile{name: liveName, newService: newService, log: console.New(zerolog.NewTestWriter(t), false)})
	rs.follower = start(profile{name: "a follower", suspect: queryChangesState, newService: newService, skipsQueries: true, overwrites: true})
	rs.restored = start(profile{name: "a restored replica", suspect: snapshotLosesState, newService: newService})
	for _, binary := range o.binaries {
		rs.others = append(rs.others, start(profile{name: "the other binary", suspect: binariesDisagree, newService: binary}))
	}
	if err != nil {
		return nil, err
	}
	rs.inspector = newInspector(newService())
	return rs, nil
}

func (rs *replicaSet) commonVersion() uint32 {
	version := rs.live.highestVersion()
	for _, r := range rs.others {
		version = min(version, r.highestVersion())
	}
	return version
}

// lastCallback describes the latest log callback. There is always OnStart.
func (rs *replicaSet) lastCallback() string {
	i := len(rs.steps) - 1
	for len(rs.steps[i].trace) == 0 {
		i--
	}
	return rs.steps[i].describe(len(rs.steps[i].trace))
}

// take runs a step on every replica, and compares their outputs.
func (rs *replicaSet) take(s *step) error {
	if len(rs.steps) < stepsWithCallers {
		s.noteCallers()
	}
	if err := rs.lead(s); err != nil {
		return err
	}
	rs.steps = append(rs.steps, s)
	work := s.work()
	rs.work += work
	rs.credit += work * creditPerWork
	rs.stale = rs.stale || len(s.trace) > 0 || s.from != nil
	for _, r := range append([]*replica{rs.follower, rs.restored}, rs.others...) {
		if d := r.follow(s, rs.skip); d != nil {
			d.steps = len(rs.steps)
			return rs.diagnose(d)
		}
	}
	return nil
}

// lead runs a step on the live replica. A panic is undone as on a node: by loading
// the last snapshot, and running the log since then without that callback.
func (rs *replicaSet) lead(s *step) error {
	for {
		err := rs.live.lead(s, rs.skip)
		stack := rs.live.stack
		panicked, spoilt := errors.AsType[*machine.Panic](err)
		if spoilt {
			stack = panicPrefix + panicked.Value + "\n" + serviceFrames(string(panicked.Stack))
		}
		if stack == "" {
			return err
		}
		if !rs.survivePanics {
			return fmt.Errorf("a panic in %s\n%s\n%v", s.describe(len(s.trace)), stack, servicePanics)
		}
		if !spoilt {
			return err
		}
		rs.logf("undoing a panic: %v", panicked)
		rs.skip = append(rs.skip, panicked.Position)
		if err := rs.rebuild(); err != nil {
			return err
		}
	}
}

func (rs *replicaSet) rebuild() error {
	r, err := rs.live.start(rs.snapshot)
	if err != nil {
		return err
	}
	r.machine.Replaying = true
	for i := rs.last.steps; i < len(rs.steps); i++ {
		if d := r.follow(rs.steps[i], rs.skip); d != nil {
			d.steps, d.on = i+1, rs.restored.profile
			return rs.diagnose(d)
		}
	}
	r.machine.Replaying = false
	rs.live = r
	return nil
}
