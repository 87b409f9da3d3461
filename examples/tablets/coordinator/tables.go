package coordinator

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// broadcastWidth is how many tablets are told of a schema change at a time.
const broadcastWidth = 32

// open gives a new table its first tablet.
func (co *coordinator) open(ctx context.Context, table *schema.Table) error {
	first := table.Tablets[0].ID
	if err := co.createGroup(ctx, table, first); err != nil {
		return err
	}
	group, err := co.client.Group(ctx, first.Group())
	if err != nil {
		return err
	}
	// A deposed task may just have made the group of a dropped table again, and must not open it.
	// The session is with one life of the group, so the check holds for the call.
	table, layout, err := co.reread(ctx, table)
	if err != nil || table.State != schema.Creating {
		return err
	}
	if _, err := group.Call(ctx, protocol.Control{Action: protocol.Open, Layout: layout}.Message()); err != nil {
		return err
	}
	return co.report(ctx, schema.Report{Table: table.ID, Opened: true, Enforced: layout.Version})
}

// enforce gives every tablet the table's latest schema.
func (co *coordinator) enforce(ctx context.Context, table *schema.Table) error {
	table, layout, err := co.reread(ctx, table)
	if err != nil || table.State != schema.Ready {
		return err
	}
	if err := co.broadcast(ctx, table, protocol.Control{Action: protocol.Alter, Layout: layout}); err != nil {
		return err
	}
	return co.report(ctx, schema.Report{Table: table.ID, Enforced: layout.Version})
}

// close stops a dropped table's tablets. Once the catalog has forgotten them, the sweeper drops their groups.
func (co *coordinator) close(ctx context.Context, table *schema.Table) error {
	if err := co.broadcast(ctx, table, protocol.Control{Action: protocol.Retire}); err != nil {
		return err
	}
	return co.report(ctx, schema.Report{Table: table.ID, Closed: true})
}

// broadcast tells every tablet that serves, or could come to by a step that is recorded.
// A target that is yet to be created is left out: the step that follows reads the table afresh.
func (co *coordinator) broadcast(ctx context.Context, table *schema.Table, control protocol.Control) error {
	var all errgroup.Group
	all.SetLimit(broadcastWidth)
	for _, id := range table.AllTablets() {
		if move, _ := table.MoveOf(id); move.Step == schema.Create && move.Target == id {
			continue
		}
		all.Go(func() error {
			_, err := co.tell(ctx, id, control)
			if control.Action == protocol.Retire && errors.Is(err, client.ErrNoGroup) { // its table never opened
				return nil
			}
			return err
		})
	}
	return all.Wait()
}

// createGroup makes sure that a tablet has its group. One from an earlier attempt will do, even if an operator has placed it since.
func (co *coordinator) createGroup(ctx context.Context, table *schema.Table, id schema.TabletID) error {
	admin := co.client.Admin()
	refusal := admin.CreateGroup(ctx, id.Group(), schema.GroupKind, client.Placement{Replicas: table.Replicas})
	if refusal == nil {
		return nil
	}
	groups, err := admin.Groups(ctx)
	for _, group := range groups {
		if group.Name == id.Group() && group.Kind == schema.GroupKind {
			return nil
		}
	}
	return errors.Join(refusal, err)
}

// reread returns a table as it is now.
func (co *coordinator) reread(ctx context.Context, old *schema.Table) (*schema.Table, schema.Layout, error) {
	listing, err := co.list(ctx, old.Name)
	if err != nil {
		return nil, schema.Layout{}, err
	}
	table := &listing.Tables[0]
	if table.ID != old.ID {
		return nil, schema.Layout{}, errors.New("the table has been dropped")
	}
	return table, listing.Layout(table), nil
}
