package servicetest

import (
	"slices"

	"github.com/lockstep/lockstep/service/servicetest/internal/state"
)

// lockstep-vet asks for no tag on a buffer that is reset, or on an index that
// loading rebuilds. It sees those in the code. Here, a field that differs is
// tried for each role on spare replicas, before it is reported.

// compare returns how r differs from the marked state, or nil.
func (rs *replicaSet) compare(want mark, r *replica) *difference {
	got := state.Of(r.service)
	for {
		found := state.Compare(want.state, got, rs.roles)
		if found == nil {
			return nil
		}
		if !slices.ContainsFunc(found.Collections, func(c state.Collection) bool { return rs.findRole(c, want, r.newService) }) {
			return rs.statesDiffer(found, want, r.profile)
		}
	}
}

func (rs *replicaSet) findRole(c state.Collection, at mark, newService constructor) bool {
	spare := profile{newService: newService}
	switch {
	case rs.roles[c.Field] != 0:
		return false
	case c.Reordered() && rs.isRebuilt(c.Field, at, spare):
		rs.roles[c.Field] = state.Index
	case rs.isScratch(c.Field, at, spare):
		rs.roles[c.Field] = state.Scratch
	default:
		return false
	}
	return true
}

// isScratch reports whether stale contents, put in the field before the latest
// steps and a snapshot, are wiped by them and show in no output.
func (rs *replicaSet) isScratch(field *state.Field, at mark, spare profile) bool {
	clean, soiled := rs.spareAt(spare, at.steps), rs.spareAt(spare, at.since)
	if clean == nil || soiled == nil {
		return false
	}
	if _, err := clean.snapshot(); err != nil {
		return false
	}
	wasReset := field.Soil(soiled.service, clean.service)
	if !rs.follows(soiled, rs.steps[at.since:at.steps]) {
		return false
	}
	_, err := soiled.snapshot()
	return err == nil && wasReset()
}

// isRebuilt reports whether loading always gives the same state, even from the
// snapshot of an instance whose field was emptied.
func (rs *replicaSet) isRebuilt(field *state.Field, at mark, spare profile) bool {
	r := rs.spareAt(spare, at.steps)
	if r == nil {
		return false
	}
	reload := func() *state.State {
		if loaded, err := r.reload(); err == nil {
			return state.Of(loaded.service)
		}
		return nil
	}
	want := reload()
	if want == nil {
		return false
	}
	field.Clear(r.service)
	for range max(affordableRuns(want.Size/4), 1) {
		if got := reload(); got == nil || state.Compare(want, got, rs.roles) != nil {
			return false
		}
	}
	return true
}

// spareAt returns a new replica that has taken the first steps, or nil if it differs in them.
func (rs *replicaSet) spareAt(p profile, steps int) *replica {
	if r, err := p.start(nil); err == nil && rs.follows(r, rs.steps[:steps]) {
		return r
	}
	return nil
}

func (rs *replicaSet) follows(r *replica, steps []*step) bool {
	return !slices.ContainsFunc(steps, func(s *step) bool { return r.follow(s, rs.skip) != nil })
}
