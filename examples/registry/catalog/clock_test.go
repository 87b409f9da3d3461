package catalog

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/timers"
)

// stalling is a catalog whose timers come late at one moment.
type stalling struct {
	*catalog

	at   time.Time
	late time.Duration
}

func (s *stalling) OnTimerEvent(c service.Cluster, t timers.Timer) {
	if c.Time().Equal(s.at) {
		t.Deadline = t.Deadline.Add(-s.late)
	}
	s.catalog.OnTimerEvent(c, t)
}

func TestAStallPutsOffAnExpiry(t *testing.T) {
	for _, c := range []struct{ ttl, late, grace schema.Millis }{
		{500, 250, 0}, {500, 251, 500}, {3000, 251, 2000}, {3000, 1001, 3000},
	} {
		deadline := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC).Add(c.ttl.Duration())
		cluster := servicetest.New(t, func() service.ClusteredService {
			return &stalling{New().(*catalog), deadline, c.late.Duration()}
		}, servicetest.Reruns(1))
		r := &schema.Registration{ServiceID: "a", Protocol: "http", Address: "h", Port: 80, Check: schema.Check{Interval: c.ttl}}
		if _, err := cluster.Open().Call(schema.Encode(schema.Command{Register: r})); err != nil {
			t.Fatal(err)
		}
		for i, step := range []time.Duration{(c.ttl + c.grace).Duration() - 1, 1} {
			cluster.Advance(step)
			list, err := cluster.Query(schema.Encode(schema.Query{Lookup: "a"}))
			if expired := string(list) == "[]"; err != nil || expired != (i == 1) {
				t.Errorf("%+v, step %d: %s, %v", c, i, list, err)
			}
		}
	}
}
