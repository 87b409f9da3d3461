package machine_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

func TestEveryKindOfOutputChangesTheHash(t *testing.T) {
	seen := map[uint64]string{}
	for _, command := range []string{
		"note", "echo a", "echo b", "fail A", "fail B", "publish a x", "publish a y", "publish b x", "publish-bytes 99999 a",
		"send a", "send b", "timer 1s a; note", "timer 2s a; note", "timer 1s b; note", "cancel 1; note", "cancel 2; note",
		"subscribe a", "unsubscribe a", "timeout 5s", "close a", "close b", "draw; note",
	} {
		d := newDriver(t, machine.Limits{})
		d.send(d.open(fb.OpenT{}), messages(command))
		hash := d.m.Progress().Hash
		if other, taken := seen[hash]; taken {
			t.Errorf("%q and %q have the same hash", command, other)
		}
		seen[hash] = command
		if d.advance(time.Millisecond); d.m.Progress().Hash != hash {
			t.Errorf("an empty entry changed the hash after %q", command)
		}
	}
}

func TestADisputeNamesItsPositionsAndEndsWhenALaterLeaderAgrees(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	check := func(off uint64) machine.Audit {
		at := d.m.Progress()
		d.entry.Entry.Check = &fb.CheckT{Entry: at.Entry, Hash: at.Hash + off}
		d.send(id, messages("add 1", "add 1"))
		return d.m.Progress().Audit
	}
	check(0)
	first := check(1)
	if !first.Disputing || first.Dispute.Span != (machine.Span{First: 4, Last: 5}) || check(1).Dispute != first.Dispute {
		t.Fatalf("got %+v", first)
	}
	d.mark(machine.Epoch{Term: 2})
	if second := check(1).Dispute; second.Entry <= first.Dispute.Entry || second.Span != first.Dispute.Span {
		t.Fatalf("with the next leader: %+v", second)
	}
	if check(0).Disputing {
		t.Fatal("a match did not end the dispute")
	}
}

func TestAStateFromTheMiddleOfAnEntryBeginsANewCluster(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	d.m.Until = d.m.Progress().Position + 2
	d.send(id, messages("add 1", "add 2; timer 0s add 40", "add 400"))

	d.script = &testservice.Script{}
	d.m, _ = machine.Load(d.script, zerolog.Nop(), bytes.NewReader(save(t, d.m)))
	marker := d.marker()
	marker.Restored, marker.ClusterId = true, "other"
	d.epoch, d.sequence, d.entry.Entry.Marker = machine.Epoch{Term: 1}, 0, marker
	d.commit()
	if reason, _ := d.session(id).Closed(); reason != service.ClosedByRestore {
		t.Fatalf("the old session is left with %q", reason)
	}
	d.expect(d.send(d.open(fb.OpenT{}), messages("add 0")), "43")
}
