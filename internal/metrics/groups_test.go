package metrics_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/metrics"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestGroupsHaveSeriesWhileTheyLastAndCountInTheNodesTotals(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	var now map[string]float64
	await := func(what string, holds func() bool) {
		t.Helper()
		c.Eventually(what, func() bool {
			_, text := get(t, c.Addresses[0], "/metrics")
			now = parse(t, text)
			return holds()
		})
	}
	root := c.Dial()
	a := root.Create("a", 1)
	testnodes.Equal(t, root.Create("b", 3).Close(), nil)
	await("the groups are counted", func() bool {
		return now["groups"] == 2 && now["groups_hosted"] == 1 && now["groups_led"] == 1 && now["groups_leaderless"] == 0 && now["sessions"] == 2
	})
	testnodes.Equal(t, now["group_leader a"]+now["group_has_leader default"], 2)

	const calls = 20
	before := now
	for range calls {
		a.Do("timer 1h note late")
	}
	_, err := a.Call(c.Ctx, []byte("panic"))
	testnodes.Equal(t, err != nil, true)
	await("the group's work counts", func() bool {
		return now["group_callbacks_total a"] >= calls && now["callbacks_total"] >= before["callbacks_total"]+calls && now["timers"] == calls && now["undone_total"] == 1
	})

	c.Stop(3)
	testnodes.Equal(t, root.Admin().PlaceGroup(c.Ctx, "a", client.Placement{Members: []uint64{1, 3}}), nil)
	await("a group that is elsewhere is missed", func() bool { return now["groups_leaderless"] == 1 && now["groups_moving"] == 1 })

	before = now
	testnodes.Equal(t, root.Admin().DropGroup(c.Ctx, "a"), nil)
	await("the group has gone", func() bool { return now["groups"] == 1 && now["groups_hosted"] == 0 })
	for name := range now {
		if strings.HasSuffix(name, " a") || strings.HasSuffix(name, " b") || strings.HasSuffix(name, "_total") && !strings.HasPrefix(name, "group") && now[name] < before[name] {
			t.Errorf("%s is %v, and was %v", name, now[name], before[name])
		}
	}
}

func TestTheHistoryOfAGroupThatMovesInIsNotCountedAsWork(t *testing.T) {
	var now metrics.Replica
	set := metrics.New(func() metrics.Reading { return metrics.Reading{Replicas: map[string]metrics.Replica{"a": now}} })
	for _, step := range []struct {
		replica, position uint64
		joining           bool
		want              float64
	}{{1, 0, true, 0}, {1, 5000, true, 0}, {1, 9000, false, 0}, {1, 9010, false, 10}, {2, 3, false, 10}, {2, 8, false, 15}} {
		now = metrics.Replica{Replica: step.replica, Position: step.position, Joining: step.joining}
		testnodes.Equal(t, parse(t, exposition(set))["callbacks_total"], step.want)
	}
}
