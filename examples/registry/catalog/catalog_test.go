package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

func TestASilentInstanceIsUnlistedAtItsDeadlineAndLaterRemoved(t *testing.T) {
	f := newFixture(t)
	f.register(orders("a", schema.Check{DeregisterAfter: 20_000}))
	f.expectChange("a")
	f.Advance(9 * time.Second)
	f.beat("a", true)
	f.Advance(10*time.Second - 1)
	f.expectNoChange()
	f.Advance(1)
	f.expectChange("")

	f.Advance(19 * time.Second)
	if !f.beat("a", false) {
		t.Fatal("it was removed early")
	}
	f.Advance(time.Second)
	if f.beat("a", true) {
		t.Fatal("it was not removed")
	}
	f.expectNoChange()
}

func TestThresholdsCountResultsInARow(t *testing.T) {
	f := newFixture(t)
	f.register(orders("a", schema.Check{Interval: 1000, Failures: 3, Passes: 2}))
	f.expectChange("a")
	for range 2 {
		f.beat("a", true)
		f.Advance(2900 * time.Millisecond)
		f.expectNoChange()
	}
	f.Advance(100 * time.Millisecond)
	f.expectChange("")

	f.beat("a", true)
	f.Advance(2 * time.Second)
	f.beat("a", true)
	f.beat("a", false)
	f.beat("a", true)
	f.expectNoChange()
	f.beat("a", true)
	f.expectChange("a")
	f.beat("a", false)
	f.expectChange("")
}

func TestANewLeaderGivesEveryInstanceAFreshPeriod(t *testing.T) {
	f := newFixture(t)
	f.register(orders("a", schema.Check{}))
	f.expectChange("a")
	f.Advance(9 * time.Second)
	f.NewLeader()
	f.Advance(10*time.Second - 1)
	f.expectNoChange()
	f.Advance(1)
	f.expectChange("")
}

func TestRegisteringAgainReplacesTheEntry(t *testing.T) {
	f := newFixture(t)
	f.register(orders("::1", schema.Check{}))
	f.expectChange("::1")
	f.register(orders("::1", schema.Check{}))
	f.expectNoChange()
	again := orders("[0:0:0:0:0:0:0:1]", schema.Check{})
	again.Metadata = map[string]string{"zone": "b", "version": "2"}
	f.register(again)
	f.expectChange("0:0:0:0:0:0:0:1")
	if list := ask[[]schema.Instance](f, schema.Query{Lookup: "orders"}); list[0].Metadata["zone"] != "b" {
		t.Fatalf("got %v", list)
	}
}

func TestHeartbeatsFindTheirInstanceByEitherFormOfID(t *testing.T) {
	f := newFixture(t)
	r := orders("fd00::1", schema.Check{})
	r.ServiceID, r.Tag = "shop:orders", "uat"
	f.register(r)
	for _, c := range []struct {
		id    string
		known bool
	}{
		{"shop:orders|uat:fd00::1:443", true}, {"shop:orders|uat:https:fd00:0:0:0:0:0:0:1:443", true}, {"shop:orders|uat:[fd00::1]:443", true},
		{"shop:orders:fd00::1:443", false}, {"shop:orders|uat:fd00::1:80", false},
	} {
		if f.call(f.session, schema.Command{Heartbeat: &schema.Heartbeat{ID: c.id, Pass: new(true)}}) != c.known {
			t.Errorf("%s: want known=%v", c.id, c.known)
		}
	}
}

func TestOnlyTheProbersVerdictOnThePresentCheckListsAProbedInstance(t *testing.T) {
	f := newFixture(t)
	prober := f.OpenLeaderTask()
	_, work, _ := prober.Watch(schema.TopicProbes, nil)
	r := orders("a", schema.Check{HealthPath: "/old/", Interval: 1000, DeregisterAfter: 5000})
	f.register(r)
	verdict := &schema.Verdict{Slot: r.Slot(), Generation: f.entries()[0].Generation, Pass: true}
	r.Check.HealthPath = "/new/"
	f.register(r)
	f.call(prober, schema.Command{Verdict: verdict})
	f.beat("a", true)
	verdict.Generation = f.entries()[0].Generation
	if _, err := f.session.Call(schema.Encode(schema.Command{Verdict: verdict})); service.CodeOf(err) != schema.CodeForbidden {
		t.Fatalf("a client's verdict: %v", err)
	}
	f.expectNoChange()

	f.call(prober, schema.Command{Verdict: verdict})
	f.expectChange("a")
	f.register(r)
	f.Advance(15 * time.Second)
	f.expectNoChange()
	verdict.Pass = false
	f.call(prober, schema.Command{Verdict: verdict})
	f.expectChange("")
	f.Advance(5 * time.Second)
	if events := work.Take(); len(events) != 3 || decoded[schema.ProbeOrder](t, events[2], nil).Entry != nil {
		t.Fatalf("want two checks and an end, got %q", events)
	}
}

func TestAKeyHasALimitOfInstancesAndLongAnswersComeInPages(t *testing.T) {
	f := newFixture(t, servicetest.Reruns(0))
	for i := range schema.MaxInstancesPerKey {
		f.register(orders(fmt.Sprint("h", i), schema.Check{HealthPath: "/"}))
	}
	if _, err := f.session.Call(schema.Encode(schema.Command{Register: orders("more", schema.Check{})})); service.CodeOf(err) != schema.CodeFull {
		t.Fatal(err)
	}
	f.register(orders("h0", schema.Check{}))
	first := ask[[]schema.Entry](f, schema.Query{ProbesAfter: new(schema.Slot)})
	second := ask[[]schema.Entry](f, schema.Query{ProbesAfter: new(first[len(first)-1].Slot())})
	if len(first) != 500 || len(second) != 499 {
		t.Fatalf("pages of %d and %d", len(first), len(second))
	}
}

func TestUnderRandomTrafficEveryChangeIsAnnouncedAndCounted(t *testing.T) {
	f := newFixture(t, servicetest.Reruns(1))
	announced := "[]"
	f.Run(servicetest.Workload{
		Acts:     300,
		MaxPause: 2 * time.Second,
		Act: func(r *rand.Rand, _ *servicetest.Session) {
			switch address := fmt.Sprint("h", r.IntN(4)); r.IntN(6) {
			case 0, 1:
				f.register(orders(address, schema.Check{Interval: 1400, DeregisterAfter: 3000, Failures: r.IntN(3), Passes: r.IntN(3), HealthPath: "/"[:r.IntN(2)]}))
			case 2:
				f.deregister(address)
			default:
				f.beat(address, r.IntN(4) > 0)
			}
		},
		Invariant: func() error {
			list, summary := ask[[]schema.Instance](f, schema.Query{Lookup: "orders"}), ask[schema.Summary](f, schema.Query{Summary: new("")})
			if len(f.changes.Take()) > 0 {
				announced = fmt.Sprint(list)
			}
			if announced != fmt.Sprint(list) || summary.Passing != len(list) || summary.Instances != len(f.entries()) {
				return fmt.Errorf("the list is %v, but %s was announced and the summary is %+v", list, announced, summary)
			}
			return nil
		},
	})
}

func TestAHeartbeatReachesOnlyTheInstanceThatItNames(t *testing.T) {
	f := newFixture(t)
	f.register(orders("h", schema.Check{}))
	f.expectChange("h")
	if f.beat("v2:h", false) || f.beat("http:h", false) {
		t.Fatal("a segment that is not its protocol was dropped")
	}
	for _, suffix := range []string{"v2", "https"} {
		other := orders("h", schema.Check{})
		other.ServiceID += ":" + suffix
		f.register(other)
		f.beat(suffix+":h", false)
		if got := ask[[]schema.Entry](f, schema.Query{Entries: other.Key()}); got[0].Health != schema.Failing || f.entries()[0].Health != schema.Passing {
			t.Fatalf("the heartbeat of %s went astray", other.ServiceID)
		}
	}
}

func TestAStartingInstanceWaitsForItsVerdict(t *testing.T) {
	f := newFixture(t)
	f.register(orders("a", schema.Check{HealthPath: "/", Interval: 100, DeregisterAfter: 200}))
	f.Advance(time.Second)
	if entries := f.entries(); len(entries) != 1 || entries[0].Health != schema.Starting {
		t.Fatalf("got %v", entries)
	}
}

func TestAProbedCheckMustLeaveTimeToRecover(t *testing.T) {
	f := newFixture(t)
	r := orders("a", schema.Check{Interval: 60_000, Passes: 2})
	f.register(r)
	r.Check.HealthPath = "/"
	if _, err := f.session.Call(schema.Encode(schema.Command{Register: r})); service.CodeOf(err) != schema.CodeBadRequest {
		t.Fatalf("got %v", err)
	}
	r.Check.DeregisterAfter = 120_001
	f.register(r)
}

func TestAnEventHasTheListUnlessThatIsLong(t *testing.T) {
	f := newFixture(t, servicetest.Reruns(1))
	var revision uint64
	for i := range 10 {
		r := orders(fmt.Sprint("h", i), schema.Check{})
		r.Metadata = map[string]string{"a": fmt.Sprintf("%01000d", i)}
		f.register(r)
		answer, err := f.session.Query(schema.Encode(schema.Query{Latest: "orders"}))
		if err != nil {
			t.Fatal(err)
		}
		want, err := schema.ParseChange(answer)
		if list := decoded[[]schema.Instance](t, want.List, err); len(list) != i+1 || want.Revision <= revision {
			t.Fatalf("%d instances at revision %d, after %d", len(list), want.Revision, revision)
		}
		if revision = want.Revision; len(want.List) >= 8<<10 {
			want.List = nil
		}
		if events := f.changes.Take(); len(events) != 1 || string(events[0]) != string(want.Bytes()) {
			t.Fatalf("got %q, want %q", events, want.Bytes())
		}
	}
}
