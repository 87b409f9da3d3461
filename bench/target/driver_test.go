package target

import (
	"strings"
	"testing"
	"time"
)

func TestAFloodCountsOnlyIfEveryReplicaDidTheWork(t *testing.T) {
	const count = 1 << 20
	start, good := Tally{Snapshots: 1}, Tally{Count: count, Callbacks: count, Snapshots: 2}
	noSnapshot := Tally{Count: count, Callbacks: count, Snapshots: 1}
	for name, c := range map[string]struct {
		third   Tally
		size    int
		lasted  time.Duration
		failure string
	}{
		"all the work":             {good, 256, time.Second, ""},
		"a skipped message":        {Tally{Count: count, Callbacks: count - 1, Snapshots: 2}, 256, time.Second, "node 3 loaded a snapshot"},
		"no snapshot":              {noSnapshot, 256, time.Second, "node 3 took no snapshot"},
		"too small for a snapshot": {noSnapshot, 32, time.Second, ""},
		"too brief for a snapshot": {noSnapshot, 256, time.Second / 2, ""},
	} {
		err := checkFlood(Tallies{start, start, start}, Tallies{good, good, c.third}, c.size, c.lasted)
		if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s: got %v, want %q", name, err, c.failure)
		}
	}
}
