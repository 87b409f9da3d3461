package store

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// view is a table as one read of the catalog found it. It never changes.
type view struct {
	*schema.Table
	codec      *schema.Codec
	groups     []string // of the tablets
	durability []client.CallOption
	fetch      uint64 // the number of that read
}

// views is the cache of tables.
type views struct {
	byName   sync.Map // of *view
	fetches  atomic.Uint64
	fetching turn
}

func (vs *views) get(name string) *view {
	stored, _ := vs.byName.Load(name)
	v, _ := stored.(*view)
	return v
}

// refresh returns a view that was read after the call began. Callers that wait together share one read.
func (db *DB) refresh(ctx context.Context, name string) (*view, error) {
	before := db.views.fetches.Load()
	if err := db.views.fetching.take(ctx); err != nil {
		return nil, err
	}
	defer db.views.fetching.give()
	if v := db.views.get(name); v != nil && v.fetch > before {
		return v, nil
	}
	fetch := db.views.fetches.Add(1)
	listing, err := db.Describe(ctx, name)
	if service.CodeOf(err) == schema.CodeNotFound {
		db.views.byName.Delete(name)
	}
	if err != nil {
		return nil, err
	}
	v := newView(&listing, fetch)
	db.views.byName.Store(name, v)
	return v, nil
}

func newView(listing *schema.Listing, fetch uint64) *view {
	table := &listing.Tables[0]
	v := &view{Table: table, codec: listing.Codec(table), fetch: fetch}
	for _, tablet := range table.Tablets {
		v.groups = append(v.groups, tablet.ID.Group())
	}
	switch size := table.ReplSize; {
	case size == schema.AllReplicas:
		v.durability = []client.CallOption{client.WithAllReplicas()}
	case size == schema.LiveReplicas:
		v.durability = []client.CallOption{client.WithLiveReplicas()}
	case size > 1:
		v.durability = []client.CallOption{client.WithReplicas(size)}
	}
	return v
}

// route runs attempt on the tablet that serves key, until it succeeds or fails for a reason that will last.
// No failure counts as that under a cached view, since the schema or the map may have changed.
func (db *DB) route(ctx context.Context, table, key string, attempt func(*view, *client.Client) error) error {
	name := schema.Fold(table)
	if v := db.views.get(name); v != nil {
		if err := db.try(ctx, v, key, attempt); err == nil || ctx.Err() != nil && !passing(err) {
			return err
		}
	}
	for pause := backoff(0); ; {
		v, err := db.refresh(ctx, name)
		if err != nil {
			return err
		}
		if err = db.try(ctx, v, key, attempt); !passing(err) {
			return err
		}
		if err := pause.wait(ctx, err); err != nil {
			return err
		}
	}
}

func (db *DB) try(ctx context.Context, v *view, key string, attempt func(*view, *client.Client) error) error {
	if v.State != schema.Ready {
		return service.Errorf(schema.CodeBusy, "table %s is %s", v.Name, v.State)
	}
	session, err := db.Client(ctx)
	if err != nil {
		return err
	}
	tablet, err := session.Group(ctx, v.groups[v.Locate(key)])
	if err != nil {
		return notSent(err)
	}
	return attempt(v, tablet)
}

// passing reports whether a failure will go away by itself, or with a newer view.
func passing(err error) bool {
	switch service.CodeOf(err) {
	case protocol.CodeWrongTablet, protocol.CodeStaleSchema, protocol.CodeCatchingUp, protocol.CodeMoving, schema.CodeBusy:
		return true
	default:
		return sessionEnded(err)
	}
}
