package servicetest

import "fmt"

// trialsFor is generous, as the test has failed anyway and a wrong cause would mislead.
func trialsFor(work int) int { return max(affordableRuns(work/16), 8) }

// diagnose finds the cause of a difference by experiment, and returns the test's failure.
// It runs the same steps on new replicas, and changes one condition at a time.
func (rs *replicaSet) diagnose(d *difference) error {
	first, why := rs.experiment(d)
	return fmt.Errorf("%v\n%v", first, why)
}

// experiment returns the earliest difference that it meets, and the likely cause.
func (rs *replicaSet) experiment(d *difference) (*difference, *cause) {
	end := mark{steps: d.steps}
	if d.at.state != nil && d.on.suspect != snapshotsDisagree { // whose mark may be of another binary
		end = d.at
	}
	first := d
	note := func(found *difference) string {
		if found == nil {
			return ""
		}
		if found.steps < first.steps || found.steps == first.steps && first == d {
			first = found
		}
		return found.subject + found.place + found.other
	}

	// With the clock standing still, any variety has another source.
	outcomes, trials := map[string]bool{}, trialsFor(rs.work+rs.cost)
	var still string
	reordered := false
	for range trials {
		found := rs.replayStill(end)
		still, reordered = note(found), reordered || found != nil && found.reordered
		outcomes[still] = true
	}
	if len(outcomes) > 1 {
		first.on.name = rs.anotherRun().name // its clock is beside the point
		if reordered || len(outcomes) <= trials/2 {
			return first, mapOrder
		}
		return first, somethingVaries
	}

	if trials < fullRuns && d.reordered && d.at.state == nil { // too few to be sure of meeting it again
		return first, mapOrder
	}

	if late, ran := rs.replayAt(clocks[1], end); ran && (note(late) != still || note(rs.replayCarefully(rs.anotherRun(), end)) != still) {
		return first, wallClock
	}
	if still != "" {
		first.on.name = rs.anotherRun().name
		return first, packageState
	}

	// New replicas all agree with the live one, so the cause is in how this one was treated.
	if d.on.overwrites {
		keeper := rs.anotherRun()
		keeper.name, keeper.overwrites = "a replica whose buffers are reused", true
		if found := rs.replayCarefully(keeper, end); found != nil {
			return found, inputKept
		}
		d.on.name = "a replica that got no queries"
	}
	if d.reordered && d.at.state != nil && (d.on.suspect == snapshotLosesState || d.on.suspect == freezeSeesChanges && !rs.loadsInOrder(d.at)) {
		return d, snapshotLosesOrder
	}
	return d, d.on.suspect
}

// replayStill replays under a clock that stands still. A test in a synctest bubble has one already.
func (rs *replicaSet) replayStill(end mark) *difference {
	d, ran := rs.replayAt(clocks[0], end)
	if !ran {
		return rs.replayCarefully(rs.anotherRun(), end)
	}
	return d
}

// loadsInOrder reports whether snapshots that are written at once always give the marked state.
func (rs *replicaSet) loadsInOrder(at mark) bool {
	r := rs.spareAt(rs.anotherRun(), at.steps)
	if r == nil {
		return false
	}
	for range trialsFor(at.work) {
		if loaded, err := r.reload(); err != nil || rs.compare(at, loaded) != nil {
			return false
		}
	}
	return true
}
