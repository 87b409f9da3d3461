package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/rpc"
)

// callsAtOnce is how many of its groups one member is asked about together.
const callsAtOnce = 4

var errNoCatalog = errors.New("the default group has no leader, and one is needed to find the others")

// Outcome is one group's answer, or why it gave none.
type Outcome[T any] struct {
	Group string `json:"group"`
	// Member is set for a call that each replica answers.
	Member uint64 `json:"member,omitempty"`
	Result *T     `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
}

// GroupNames lists the default group, and then the rest in order. It adds those that members
// run to the catalog's, since the member that answers may have just come back.
func GroupNames(cluster admin.Cluster) (names []string) {
	for _, group := range cluster.Groups {
		names = append(names, group.Name)
	}
	for _, row := range cluster.Members {
		if row.Status != nil {
			for name := range row.Status.Groups {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return append([]string{catalog.DefaultName}, slices.Compact(names)...)
}

// CallGroups is [Client.Call] for each of some groups. One's failure does not hold up the
// rest, and one that is dropped meanwhile is left out.
func (c *Client) CallGroups[In, Out any](ctx context.Context, method rpc.Method[In, Out], in In, names []string) []Outcome[Out] {
	return c.callEach(ctx, method, in, names, leaderOf)
}

// CallReplicas is [Client.CallMember] for each group that a member has. Unless it is up, they fail without a call.
func (c *Client) CallReplicas[Out any](ctx context.Context, method rpc.Method[admin.Target, Out], id uint64, up bool) (outcomes []Outcome[Out], err error) {
	cluster, err := c.Status(ctx)
	if err != nil {
		return nil, err
	}
	row := cluster.Member(id)
	if row.ID == 0 {
		return nil, fmt.Errorf("there is no member %d", id)
	}
	names := slices.DeleteFunc(GroupNames(cluster), func(name string) bool {
		group, _ := groupOf(cluster, name)
		return name != catalog.DefaultName && !slices.Contains(group.Voters, id) && (row.Status == nil || row.Status.Groups[name] == nil)
	})
	if up {
		outcomes = c.callEach(ctx, method, admin.Target{Member: id}, names, func(admin.Cluster, string) uint64 { return id })
	} else {
		for _, name := range names {
			outcomes = append(outcomes, Outcome[Out]{Group: name, Error: "it cannot be reached"})
		}
	}
	for i := range outcomes {
		outcomes[i].Member = id
	}
	return outcomes, nil
}

// pendingCall is done once it has an answer or a final error.
type pendingCall[Out any] struct {
	group  string
	answer *Out
	err    error
}

func (p *pendingCall[Out]) done() bool { return p.answer != nil || isFinal(p.err) }

// callEach goes in rounds. A status grows with the number of groups, so a round takes one for all its calls.
func (c *Client) callEach[In, Out any](ctx context.Context, method rpc.Method[In, Out], in In, names []string,
	worker func(cluster admin.Cluster, group string) uint64,
) (outcomes []Outcome[Out]) {
	calls := make([]*pendingCall[Out], len(names))
	for i, name := range names {
		calls[i] = &pendingCall[Out]{group: name}
	}
	gaveUp := c.retry(ctx, func() error {
		cluster, err := c.locate(ctx)
		if err != nil {
			return err
		}
		byWorker := map[uint64][]*pendingCall[Out]{}
		for _, call := range slices.DeleteFunc(slices.Clone(calls), (*pendingCall[Out]).done) {
			switch id := worker(cluster, call.group); {
			case id == 0:
				call.err = noLeader(cluster, call.group)
			case cluster.Leader == 0 && call.group != catalog.DefaultName: // each call would wait in vain
				call.err = errNoCatalog
			default:
				byWorker[id] = append(byWorker[id], call)
			}
		}
		var workers sync.WaitGroup
		for id, share := range byWorker {
			workers.Go(func() { c.callWorker(ctx, method, in, id, share) })
		}
		workers.Wait()
		if i := slices.IndexFunc(calls, func(call *pendingCall[Out]) bool { return !call.done() }); i >= 0 {
			return fmt.Errorf("group %s: %w", calls[i].group, calls[i].err)
		}
		return nil
	})
	for _, call := range calls {
		switch {
		case call.answer != nil:
			outcomes = append(outcomes, Outcome[Out]{Group: call.group, Result: call.answer})
		case call.err == nil:
			outcomes = append(outcomes, Outcome[Out]{Group: call.group, Error: gaveUp.Error()})
		case rpc.StatusOf(call.err) != http.StatusGone:
			outcomes = append(outcomes, Outcome[Out]{Group: call.group, Error: call.err.Error()})
		}
	}
	return outcomes
}

// callWorker keeps the reason of an earlier round for a call that ctx cuts short.
func (c *Client) callWorker[In, Out any](ctx context.Context, method rpc.Method[In, Out], in In, id uint64, share []*pendingCall[Out]) {
	attempt, done := c.watched(ctx, id)
	defer done()
	var running errgroup.Group
	running.SetLimit(callsAtOnce)
	for _, call := range share {
		running.Go(func() error {
			answer, err := about(method, call.group).Call(attempt, c.rpc, c.current, in)
			if err == nil {
				call.answer = &answer
			} else if err = blame(attempt, err); call.err == nil || !errors.Is(err, context.Cause(ctx)) {
				call.err = err
			}
			return nil
		})
	}
	_ = running.Wait() // each call has its own error
}
