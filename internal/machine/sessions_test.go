package machine_test

import (
	"testing"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

func TestARetriedOpenMakesOneSession(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	d.open(fb.OpenT{SecretHash: "same"})
	d.open(fb.OpenT{SecretHash: "same"})
	d.expect(d.trace(), "start", "leader 1", "open 1")
}

func TestCloseRunsAfterTheCallbackThatAskedAndKeepsTheLastOutput(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{Events: true})
	d.open(fb.OpenT{})
	d.open(fb.OpenT{})
	d.trace()
	d.expect(d.send(id, messages("send bye; kick 2; close done; send late; note end; sessions", "add 1")), "[3]")
	d.expect(d.trace(), "end", "close 2: kicked", "close 1: done")
	d.expect(d.events(id, wire.OwnStream), "welcome", "bye")
}

func TestAnExpiredSessionClosesOnceAndIsForgottenOnlyWhenClosed(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	expired, live := d.open(fb.OpenT{}), d.open(fb.OpenT{})
	d.trace()
	d.entry.Entry.Expired, d.entry.Entry.Forgotten = []uint64{expired, expired, 99}, []uint64{expired, live}
	d.commit()
	d.expect(d.trace(), "close 1: "+string(service.ClosedByTimeout))
	if _, remembered := d.m.Session(expired); remembered {
		t.Fatal("the session is still there")
	}
	d.expect(d.send(live, messages("sessions")), "[2]")
}

func TestAFullSessionTableGivesUpOnlyClosedSessions(t *testing.T) {
	d := newDriver(t, machine.Limits{MaxSessions: 1})
	first := d.open(fb.OpenT{})
	if d.open(fb.OpenT{}) != 0 {
		t.Fatal("the limit was passed")
	}
	d.send(first, wire.AppendRecord(nil, wire.Close, nil))
	if id := d.open(fb.OpenT{}); id != 2 {
		t.Fatalf("the next session is %d", id)
	}
}

func TestANewLeaderClosesTheLastOnesTasksButANewEpochDoesNot(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	d.open(fb.OpenT{LeaderTask: true})
	d.open(fb.OpenT{})
	d.trace()
	d.mark(machine.Epoch{Term: 1, Counter: 2})
	d.expect(d.trace())
	d.mark(machine.Epoch{Term: 5, Counter: 1})
	d.expect(d.trace(), "close 1: "+string(service.ClosedByNewLeader), "leader 5")
}
