package machine_test

import (
	"bytes"
	"testing"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

type echo struct{ testservice.Script }

func (*echo) OnSessionMessage(_ service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	return msg, nil
}

func echoDriver(t rapid.TB) (*driver, service.SessionID) {
	d := newDriver(t, machine.Limits{})
	d.m, _ = machine.New(&echo{}, zerolog.Nop())
	d.mark(d.epoch)
	return d, d.open(fb.OpenT{Events: true})
}

// FuzzRequests: no bytes that a client sends can harm another session, or a snapshot.
func FuzzRequests(f *testing.F) {
	f.Add(append(watch(1, "a", "x"), keyed("k", "y")...))
	f.Fuzz(func(t *testing.T, requests []byte) {
		d, id := echoDriver(t)
		other := d.open(fb.OpenT{})
		d.send(id, requests)
		d.expect(d.send(other, messages("fine")), "fine")
		if _, err := load(save(t, d.m)); err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkApply(b *testing.B) {
	const count = 30_000
	d, id := echoDriver(b)
	requests := bytes.Repeat(messages(string(make([]byte, 32))), count)
	for b.Loop() {
		d.read[id], d.log = d.session(id).Results().Count(), nil
		d.add(id, requests)
		d.commit()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/message")
}
