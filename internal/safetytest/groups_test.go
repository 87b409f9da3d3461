package safetytest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/service"
)

// books has the state of each group, as last read.
type books map[string]string

func (r *rig) in(group string) *client.Client {
	r.t.Helper()
	c, err := r.client.Group(r.ctx, group)
	r.must(err)
	return c
}

// create makes a group on these members, or on all.
func (r *rig) create(group string, members ...uint64) {
	r.t.Helper()
	r.must(r.client.Admin().CreateGroup(r.ctx, group, "", client.Placement{Members: members}))
}

// moveIn makes a different number of moves in each group, and returns their states.
func (r *rig) moveIn(groups ...string) books {
	r.t.Helper()
	states := books{}
	for i, group := range groups {
		for range i + 1 {
			_, err := r.in(group).Call(r.ctx, []byte("move"))
			r.must(err)
		}
		state, err := r.in(group).Query(r.ctx, nil)
		r.must(err)
		states[group] = string(state)
	}
	return states
}

// expect checks the state that each group's leader has.
func (r *rig) expect(want books) {
	r.t.Helper()
	for group, state := range want {
		got, err := r.in(group).Query(r.ctx, nil)
		if r.must(err); string(got) != state {
			r.t.Fatalf("the group %s has %s, want %s", group, got, state)
		}
	}
}

func TestAStackOverflowInAGroupIsNamedAndGotPastWithTheOthersWhole(t *testing.T) {
	r := newRig(t, 3)
	r.create("sick")
	r.create("well")
	want, sick := r.moveIn(client.DefaultGroup, "sick", "well"), r.in("sick")
	result := make(chan error, 1)
	go func() {
		_, err := sick.Call(r.ctx, []byte("overflow all"))
		result <- err
	}()

	// As under a supervisor, members are started again until one refuses.
	const refusal = "group sick: the last two runs both ended inside the callback"
	refused := 0
	r.eventually("a member names the group", func() bool {
		for _, id := range r.IDs() {
			if r.Running(id) {
				continue
			}
			if strings.Contains(r.Output(id), refusal) {
				refused = id
				return true
			}
			r.start(id)
		}
		return false
	})
	r.Kill(r.IDs()...)
	skip := r.awaitOutput(refused, refusal+`.* --skip (sick:\d+)`)
	r.awaitOutput(refused, "the last run ended inside the callback.* --skip "+skip)
	replay := strings.Fields(r.awaitOutput(refused, refusal+`.*'(replay .*)'`))
	if output, _ := r.command(nil, append(replay, r.Dir(refused))...); !strings.Contains(output, `"overflow all"`) {
		t.Fatalf("%v does not show the message:\n%.2000s", replay, output)
	}

	r.flags = []string{"--skip", skip}
	r.start(r.IDs()...)
	if err := <-result; service.CodeOf(err) != service.CodePanic {
		t.Fatalf("the sender got %v", err)
	}
	r.expect(want)
	want = r.moveIn(client.DefaultGroup, "sick", "well")
	for _, id := range r.IDs() {
		r.awaitOutput(id, "--skip is not needed.*group=sick")
	}

	r.Kill(r.IDs()...)
	r.flags = nil
	r.start(r.IDs()...)
	r.expect(want)
	for _, id := range r.IDs() {
		r.awaitReplicas(id, want)
	}
	r.expectNoDivergence(r.IDs()...)
}

// awaitReplicas waits until a member's own replicas have these states.
func (r *rig) awaitReplicas(id int, want books) {
	r.t.Helper()
	for group, state := range want {
		r.eventually(fmt.Sprintf("member %d has the state of %s", id, group), func() bool {
			own, _ := r.in(group).Query(r.ctx, nil, client.StaleAt(r.Addresses[id-1]))
			return string(own) == state
		})
	}
}
