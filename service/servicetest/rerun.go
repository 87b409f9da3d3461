package servicetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/service/servicetest/internal/wallclock"
)

const (
	// fullRuns finds map order all but always. Go walks a small map from a random
	// one of eight slots, so two keys change places in only one walk of eight, and
	// (7/8)^160 is less than one in a billion.
	fullRuns = 160
	// rerunWork is what the runs up to any one mark may cost together.
	rerunWork = fullRuns * 400
)

// clocks lie on both sides of any deadline in a test, and differ in every unit
// from the year and the weekday down, so one of them disagrees with the real clock.
var clocks = []time.Time{wallclock.Earliest, time.Date(2250, time.July, 17, 13, 47, 31, 987_654_321, time.UTC)}

func affordableRuns(work int) int { return min(fullRuns, rerunWork/max(work, 1)) }

// rerun runs the log again on new replicas: under each clock, and then many times over.
func (rs *replicaSet) rerun() error {
	if rs.rerunAt == len(rs.steps) {
		return nil
	}
	rs.rerunAt = len(rs.steps)
	for _, clock := range clocks {
		d, ran := rs.replayAt(clock, rs.last)
		if !ran {
			rs.logf("servicetest cannot look for uses of the wall clock from inside a synctest bubble")
			break
		}
		if d != nil {
			return rs.diagnose(d)
		}
	}
	runs := 0
	for _, end := range slices.Backward(append(slices.Clip(rs.marks), rs.last)) {
		wanted := affordableRuns(end.work)
		if rs.reruns != nil {
			wanted = *rs.reruns
		}
		for ; runs < wanted; runs++ {
			if err := rs.rerunTo(end); err != nil {
				return err
			}
		}
	}
	return nil
}

// rerunTo compares memory just once, and through a snapshot, which also finds map order in that.
func (rs *replicaSet) rerunTo(end mark) error {
	r, d := rs.replay(rs.anotherRun(), end.steps, nil)
	if d != nil {
		return rs.diagnose(d)
	}
	snapshot, err := r.snapshot()
	if err != nil {
		return rs.snapshotFailed("take a snapshot", end, err)
	}
	_, err = rs.load(rs.restored.profile, snapshot, end)
	return err
}

func (rs *replicaSet) anotherRun() profile {
	return profile{name: "another run", suspect: somethingVaries, newService: rs.live.newService}
}

// replayAt is replayCarefully under another wall clock.
func (rs *replicaSet) replayAt(clock time.Time, end mark) (d *difference, ran bool) {
	p := rs.anotherRun()
	p.name = fmt.Sprintf("a replica whose wall clock is in %d", clock.Year())
	ran = wallclock.At(clock, func() { d = rs.replayCarefully(p, end) })
	return d, ran
}

// replayCarefully compares memory at every mark on the way, and at the end if that has a state.
func (rs *replicaSet) replayCarefully(p profile, end mark) *difference {
	r, d := rs.replay(p, end.steps, rs.marks)
	if d == nil && end.state != nil {
		return rs.compare(end, r)
	}
	return d
}

// replay takes a new replica through the first steps, as far as its first difference.
func (rs *replicaSet) replay(p profile, steps int, marks []mark) (*replica, *difference) {
	r, err := p.start(nil)
	if err != nil {
		return nil, &difference{subject: "the service", place: "when it is made", live: "it started", other: err.Error(), on: p}
	}
	for i, s := range rs.steps[:steps] {
		d := r.follow(s, rs.skip)
		if d == nil && len(marks) > 0 && marks[0].steps == i+1 {
			d, marks = rs.compare(marks[0], r), marks[1:]
		}
		if d != nil {
			d.steps = i + 1
			return nil, d
		}
	}
	return r, nil
}
