package machine_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

func (d *driver) twoEntries() (first, second []byte) {
	id := d.open(fb.OpenT{})
	other := d.open(fb.OpenT{})
	d.add(id, messages("add 1"))
	first = d.finish()
	d.add(other, messages("add 10"))
	return first, d.finish()
}

func TestOnlyAnEpochsNextEntryCounts(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	first, second := d.twoEntries()
	if got := fmt.Sprint(d.apply(second), d.apply(first), d.apply(first), d.script.Total); got != "false true false 1" {
		t.Fatal(got)
	}
}

func TestADeposedLeadersEntriesAndMarkersAreIgnored(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	first, _ := d.twoEntries()
	d.mark(machine.Epoch{Term: 2, Counter: 1})
	d.commit()
	d.commit() // the new epoch's next entry now has the stale one's sequence
	before := save(t, d.m)
	if d.apply(first) || d.mark(machine.Epoch{Term: 1, Counter: 9}) || d.commit() || d.mark(machine.Epoch{Term: 2, Counter: 1}) {
		t.Fatal("a stale entry was accepted")
	}
	if !bytes.Equal(before, save(t, d.m)) {
		t.Fatal("a stale entry changed the state")
	}
}

func TestALogThatThisBinaryCannotRunIsRefusedByName(t *testing.T) {
	for want, spoil := range map[string]func(*fb.MarkerT){
		"version 2 of Lockstep's rules": func(m *fb.MarkerT) { m.Rules++ },
		"service version 2":             func(m *fb.MarkerT) { m.ServiceVersion++ },
		"the session limit":             func(m *fb.MarkerT) { m.Limits.MaxSessions = 0 },
	} {
		d := newDriver(t, machine.Limits{})
		d.m, _ = machine.New(testservice.New(), zerolog.Nop())
		d.entry.Entry.Marker = d.marker()
		spoil(d.entry.Entry.Marker)
		if _, err := d.m.Apply(d.finish()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

type upgradable struct{ testservice.Script }

func (*upgradable) Versions() (lowest, highest uint32) { return 1, 3 }

func (u *upgradable) OnUpgrade(c service.Cluster, from, to uint32) {
	u.Trace = append(u.Trace, fmt.Sprint(from, to, c.Version()))
}

func TestTheActiveVersionOnlyRises(t *testing.T) {
	d, s := newDriver(t, machine.Limits{}), &upgradable{}
	d.m, _ = machine.New(s, zerolog.Nop())
	d.mark(d.epoch)
	for i, version := range []uint32{3, 2, 3, 2} {
		if i == 0 { // as after a panic
			d.m.Skip = []uint64{d.m.Progress().Position + 1}
		}
		d.entry.Entry.Commands = []*fb.CommandT{{UpgradeTo: version}}
		d.commit()
	}
	d.expect(s.Trace, "start", "leader 1", "1 2 2", "2 3 3")
}

type misspelt struct{ testservice.Script }

func (*misspelt) OnNewLeader(service.Cluster, int) {}

type byValue struct{ service.ClusteredService }

func (*byValue) OnStart(service.Cluster) {}

func TestAnOptionalMethodThatWouldNeverBeCalledIsRefused(t *testing.T) {
	for want, s := range map[string]service.ClusteredService{
		"OnNewLeader is a func(service.Cluster, int): make it a func(service.Cluster, uint64)": &misspelt{},
		"return a pointer": byValue{},
		"returned nil":     nil,
	} {
		if _, err := machine.New(s, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
