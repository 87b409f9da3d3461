package servicetest_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/timers"
)

// rowsSaved is the sum of the sizes of all snapshots in a test that adds a row with each call.
func rowsSaved(t testing.TB, calls int) (rows, snapshots int) {
	y := changing(func(s *notes, msg []byte) { s.Set[string(msg)] = true })
	y.saving = func(s *notes) { rows, snapshots = rows+len(s.Set), snapshots+1 }
	s := servicetest.New(t, y.new, servicetest.Reruns(0)).Open()
	for i := range calls {
		call(t, s, strconv.Itoa(i))
	}
	return rows, snapshots
}

func TestSnapshotsAreAtEveryStepAndThenSpacedSoThatTheirCostIsLinear(t *testing.T) {
	_, snapshots := rowsSaved(t, 100)
	equal(t, snapshots, 102) // with the start and the open
	short, _ := rowsSaved(t, 1000)
	long, _ := rowsSaved(t, 4000)
	if long <= short || long > 4*short {
		t.Fatalf("1,000 calls saved %d rows, and 4,000 saved %d", short, long)
	}
}

func BenchmarkFirstTest(b *testing.B) {
	for b.Loop() {
		c := servicetest.New(forgetful{b}, auctionWith(sound))
		call(b, c.OpenAs("ada"), "10")
		c.Advance(2 * time.Hour)
		c.Check()
	}
}

func BenchmarkYearOfTimers(b *testing.B) {
	for name, period := range map[string]time.Duration{"daily": 24 * time.Hour, "hourly": time.Hour} {
		again := func(c service.Cluster) { c.Timers().Schedule(c.Time().Add(period), nil) }
		y := notebook{
			message: func(_ *notes, c service.Cluster, _ []byte) []byte { again(c); return nil },
			timer:   func(_ *notes, c service.Cluster, _ timers.Timer) { again(c) },
		}
		b.Run(name, func(b *testing.B) {
			measure(b, y.new, func(c *servicetest.Cluster) {
				call(b, c.Open(), "start")
				c.Advance(365 * 24 * time.Hour)
			})
		})
	}
}

func Benchmark100000Calls(b *testing.B) {
	growing := changing(func(s *notes, msg []byte) { s.Set[string(msg)] = true })
	for name, newService := range map[string]func() service.ClusteredService{"small state": testservice.New, "a row each": growing.new} {
		b.Run(name, func(b *testing.B) {
			measure(b, newService, func(c *servicetest.Cluster) {
				s := c.Open()
				for i := range 100_000 {
					call(b, s, "add "+strconv.Itoa(i))
				}
			})
		})
	}
}

// measure reports the whole test, and the share of the checks at its end.
func measure(b *testing.B, newService func() service.ClusteredService, test func(*servicetest.Cluster)) {
	var checking time.Duration
	for b.Loop() {
		c := servicetest.New(forgetful{b}, newService)
		test(c)
		start := time.Now()
		c.Check()
		checking += time.Since(start)
	}
	b.ReportMetric(float64(checking.Nanoseconds())/float64(b.N), "ns-at-end/op")
}

// forgetful lets a cluster be collected before the benchmark ends.
type forgetful struct{ testing.TB }

func (forgetful) Cleanup(func()) {}
