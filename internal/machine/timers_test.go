package machine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
)

func TestTimeNeverGoesBack(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	d.now = d.now.Add(-time.Hour)
	d.expect(d.send(id, messages("time")), "2030-01-01T00:00:00Z")
}

func TestTimersFireInOrderNeverEarlyAndBeforeMessagesThatReachThem(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	d.trace()
	d.send(id, messages("timer 2s note c; timer 1s note a; timer 1s note b, cancel 4; timer 1s note cancelled"))
	d.advance(time.Second - 1)
	d.expect(d.trace())
	d.now = d.now.Add(time.Hour)
	d.send(id, messages("note first; timer -1s note due at once; note still first", "note second"))
	d.expect(d.trace(), "a", "b", "c", "first", "still first", "due at once", "second")
}

func TestATimerThatATimerSchedulesAsDueWaitsForTheNextEntry(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	d.trace()
	d.send(id, messages("timer 0s timer 0s note inner", "note message"))
	d.expect(d.trace(), "message")
	if !d.m.Progress().TimerDueAt(d.now) {
		t.Fatal("the leader is not told that an entry is needed")
	}
	d.commit()
	d.expect(d.trace(), "inner")
}

func TestABacklogOfTimersDrainsInCappedEntriesBeforeMessages(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	backlog := 2*machine.MaxTimersPerEntry + 1
	d.send(id, messages(fmt.Sprintf("timers %d add 1", backlog)))
	d.now = d.now.Add(time.Second)
	d.expect(d.send(id, messages("add 0", "time")))
	d.advance(time.Second)
	if d.script.Total != 2*machine.MaxTimersPerEntry || !d.m.Progress().Draining {
		t.Fatalf("%d fired in two entries", d.script.Total)
	}
	d.commit()
	d.expect(d.results(id), fmt.Sprint(backlog), "2030-01-01T00:00:01Z")
	if d.m.Progress().Draining {
		t.Fatal("the backlog is said to go on")
	}
}

func TestANewLeaderIsAnnouncedBeforeTheTimersThatCameDueWithoutOne(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	d.send(d.open(fb.OpenT{}), messages("timer 1s note lease"))
	d.trace()
	d.now = d.now.Add(time.Minute)
	d.mark(machine.Epoch{Term: 2})
	d.expect(d.trace(), "leader 2", "lease")
}
