package servicetest

// cause is what a failure says of itself.
type cause struct{ why, remedy string }

func (c *cause) String() string { return "likely cause: " + c.why + "\nwhat to do: " + c.remedy }

const orDerived = "\n  If the field is a cache or scratch space, or only feeds logs, tag it `lockstep:\"derived\"`."

var (
	wallClock = &cause{
		"the service reads the wall clock (time.Now, time.Since, time.Until), which differs between nodes.",
		"use c.Time(), and c.Timers() for deadlines. lockstep-vet can point to the line.",
	}
	mapOrder = &cause{
		"the result depends on the order of a range over a map, or on some other chance, such as math/rand or a goroutine.",
		"range over slices.Sorted(maps.Keys(m)), or keep an ordered tree; give encoding/json/v2 json.Deterministic(true); draw from c.Rand(). lockstep-vet can point to the line.",
	}
	somethingVaries = &cause{
		"each run has a result of its own: from a package variable, math/rand, a UUID, an address, or the order of a large map.",
		"keep all state in the service's fields, use c.Rand() and c.NextID(), and sort a map's keys. lockstep-vet can point to the line.",
	}
	packageState = &cause{
		"later runs agree with each other and not with the first, so state lives outside the service: in a package variable, or in one that the test changes.",
		"keep all state in the service's fields, and change it only through messages.",
	}
	instancesShareMemory = &cause{
		"instances share memory, such as a package variable or one that the constructor captures.",
		"have the constructor make a new service, with maps and slices of its own, each time." + orDerived,
	}
	snapshotLosesState = &cause{
		"the snapshot leaves out some state, or loads it wrongly, so a node that restarts would differ from the rest.",
		"write it in OnTakeSnapshot (or Freeze) and read it in OnLoadSnapshot. encoding/json and gob skip unexported fields." + orDerived,
	}
	snapshotLosesOrder = &cause{
		"the snapshot keeps the contents but not their order, as when saving or loading ranges over a map.",
		"save the order, or sort while loading. If the order never matters, tag the field `lockstep:\"derived\"`.",
	}
	snapshotChangesState = &cause{
		"taking a snapshot changes the state, and each node takes its snapshots at other times.",
		"change nothing in OnTakeSnapshot or Freeze: sort or trim a copy." + orDerived,
	}
	freezeSeesChanges = &cause{
		"the function that Freeze returns sees later changes, and a node runs it while messages flow.",
		"have Freeze copy all that the function reads, including what maps, slices and pointers lead to.",
	}
	queryChangesState = &cause{
		"OnQuery changes the state, and a query runs on only one node.",
		"change state only in a message or a timer, and sort or trim a copy." + orDerived,
	}
	inputKept = &cause{
		"the service keeps msg, or a part of it, after the callback. A node reuses that memory; this test fills it with '#'.",
		"keep a copy: bytes.Clone(msg) or string(msg). If it is never read again, tag the field `lockstep:\"derived\"`.",
	}
	inputWritten = &cause{
		"a message, query or timer payload is changed in place. That memory is Lockstep's.",
		"work on a copy: bytes.Clone(msg).",
	}
	binariesDisagree = &cause{
		"the two binaries act differently at the same version, so a rolling upgrade would split the cluster.",
		"raise the highest of Versions(), and keep the old behaviour until c.Version() has reached it.",
	}
	snapshotsDisagree = &cause{
		"one binary cannot fully load the other's snapshot, as it must during a rolling upgrade.",
		"write the layout of w.Version() and read that of r.Version(). Fill new fields in OnUpgrade.",
	}
	servicePanics = &cause{
		"a bug at the top of the stack. A node would undo the callback, pause while it does, and give the sender the code PANIC.",
		"check first, return an error, and change state only afterwards. To test that a panic is survived, use servicetest.SurvivePanics.",
	}
)
