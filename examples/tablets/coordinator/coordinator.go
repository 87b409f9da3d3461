// Package coordinator is the catalog's leader task. It carries out the steps that the catalog
// records, asks for splits and merges as tablets change size, and drops the groups of old tablets.
//
// It keeps nothing that it cannot read again, so the next leader's coordinator takes up any
// step from its beginning. It does not place tablets: Lockstep does that for every group.
package coordinator

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// Observer is told of each milestone of a move, perhaps more than once, and for several moves at a time.
// The move waits for it to return.
type Observer func(ctx context.Context, table string, move schema.Move, reached Milestone)

type coordinator struct {
	client    *client.Client
	observers []Observer
	sizes     chan measurement
	garbage   chan struct{} // wakes the sweeper
	running   sync.WaitGroup

	// These belong to the goroutine of run.
	listing schema.Listing
	jobs    map[jobID]context.CancelFunc
	tablets map[schema.TabletID]bool // those that the listing names
	stats   map[schema.TabletID]protocol.Stats
}

// Task returns the coordinator. It does nothing in a further group of the catalog's service, which has no tablets.
func Task(observers ...Observer) cluster.LeaderTask {
	return func(ctx context.Context, c *client.Client) error {
		if c.GroupName() != client.DefaultGroup {
			return nil
		}
		co := &coordinator{
			client: c, observers: observers, sizes: make(chan measurement), garbage: make(chan struct{}, 1),
			jobs: map[jobID]context.CancelFunc{}, stats: map[schema.TabletID]protocol.Stats{},
		}
		defer co.running.Wait()
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		_, changes, err := c.Watch(ctx, schema.Topic, nil)
		if err != nil {
			return err
		}
		changed := make(chan struct{}, 1)
		co.running.Go(func() { stop(relay(ctx, changes, changed)) })
		co.running.Go(func() { co.sweepForever(ctx) })
		return co.run(ctx, changed)
	}
}

func (co *coordinator) run(ctx context.Context, changed <-chan struct{}) error {
	err := co.refresh(ctx)
	for err == nil {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-changed:
			err = co.refresh(ctx)
		case m := <-co.sizes:
			err = co.measured(ctx, m)
		}
	}
	return err
}

func (co *coordinator) refresh(ctx context.Context) (err error) {
	if co.listing, err = co.list(ctx, ""); err != nil {
		return err
	}
	co.reconcile(ctx)
	for i := range co.listing.Tables {
		if err := co.resize(ctx, &co.listing.Tables[i]); err != nil {
			return err
		}
	}
	return nil
}

// relay turns a stream's events into wake-ups, of which at most one waits.
func relay(ctx context.Context, events *client.Stream, to chan<- struct{}) error {
	for {
		if _, err := events.Next(ctx); err != nil {
			return err
		}
		wake(to)
	}
}

func wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// list reads one table from the catalog or, with no name, all.
func (co *coordinator) list(ctx context.Context, table string) (listing schema.Listing, err error) {
	encoded, err := json.Marshal(schema.Query{Table: table})
	if err == nil {
		encoded, err = co.client.Query(ctx, encoded)
	}
	if err == nil {
		err = json.Unmarshal(encoded, &listing)
	}
	return listing, err
}

func (co *coordinator) report(ctx context.Context, report schema.Report) error {
	encoded, err := json.Marshal(schema.Command{Report: &report})
	if err == nil {
		_, err = co.client.Call(ctx, encoded)
	}
	return err
}

// tell sends a control message to a tablet.
func (co *coordinator) tell(ctx context.Context, id schema.TabletID, control protocol.Control) (protocol.Progress, error) {
	group, err := co.client.Group(ctx, id.Group())
	if err != nil {
		return protocol.Progress{}, err
	}
	return progressOf(group.Call(ctx, control.Message()))
}

func progressOf(reply []byte, err error) (protocol.Progress, error) {
	if err != nil {
		return protocol.Progress{}, err
	}
	return protocol.FromJSON[protocol.Progress](reply)
}
