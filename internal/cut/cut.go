// Package cut takes a backup that shows every group as it was at one instant.
//
// Copies taken one after another would not do: data that an application hands from one
// group to another meanwhile could be in neither. So the member that is asked leads all
// the groups' leaders through these steps, each of which ends everywhere before the next begins:
//
//  1. Hold. The replica keeps its snapshot and its log.
//  2. Pause. Its sequencer stands still, and it notes the index that it has applied.
//  3. Confirm. It asks a majority how far the log is committed, applies that, and resumes.
//     If it is still at the noted index, then nothing was committed between the two steps.
//
// The instant between the second step and the third lies in that gap for every group, so the
// noted indexes are the state of all at that instant. The proof needs no clock, and not even
// the pause, which only makes it likely to succeed: a lease that runs out, a new epoch or a
// new leader all show as a later index, and the cut starts again. So it does if the catalog at
// the default group's index lists other groups than those that were held.
//
// A lone group agrees with itself at any index, so it is not paused, and a follower will do.
package cut

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/history"
)

const (
	// patience is how long attempts go on. The asker may then ask again.
	patience   = 2 * time.Second
	firstRetry = 10 * time.Millisecond
	lastRetry  = 200 * time.Millisecond
	// restFactor times as long as a failed attempt paused the groups, they are left to work.
	restFactor = 3
)

// ErrUnreachable is for [Cluster.Ask] to wrap if there is no answer.
var ErrUnreachable = errors.New("cannot be reached")

var errGroupsChanged = errors.New("groups were created or dropped meanwhile")

// Cluster is what a cut needs of the member that coordinates it.
type Cluster struct {
	ID string
	// Catalog returns the latest that the member knows.
	Catalog func() *catalog.Catalog
	// Locate returns the member to copy one of a catalog's groups from, or 0 if it has no leader.
	Locate func(c *catalog.Catalog, group string) uint64
	// Hurry asks for fresher news of leaders.
	Hurry func()
	// Ask and Copy reach a member's [Holder].
	Ask  func(ctx context.Context, member uint64, request Request) (Answer, error)
	Copy func(ctx context.Context, member uint64, request CopyRequest, out io.Writer) error
}

// Cut is every group, held at one instant until Close.
type Cut struct {
	cluster Cluster
	id      string
	ctx     context.Context
	fail    context.CancelCauseFunc

	catalog *catalog.Catalog
	sites   []*site
	siteOf  map[uint64]*site // by group id
	paused  time.Duration
}

// Take returns a cut that has all that was acknowledged before the call. ctx covers its whole life.
func Take(ctx context.Context, cluster Cluster) (*Cut, error) {
	known := cluster.Catalog()
	for started, retry := time.Now(), firstRetry; ; retry = min(2*retry, lastRetry) {
		c := &Cut{cluster: cluster, id: rand.Text(), catalog: known, siteOf: map[uint64]*site{}}
		c.ctx, c.fail = context.WithCancelCause(ctx)
		err := c.take()
		if err == nil {
			return c, nil
		}
		c.Close()
		cluster.Hurry()
		select {
		case <-time.After(max(retry, restFactor*c.paused)):
		case <-ctx.Done():
			return nil, err
		}
		if time.Since(started) > patience {
			return nil, err
		}
		if known = cluster.Catalog(); c.catalog.Version > known.Version {
			known = c.catalog
		}
	}
}

func (c *Cut) take() error {
	groups := c.catalog.Outlines()
	for _, group := range groups {
		member := c.cluster.Locate(c.catalog, group.Name)
		if member == 0 {
			return fmt.Errorf("the group %s has no leader; one needs a majority of its replicas", group.Name)
		}
		c.assign(group, member)
	}
	if _, err := c.everywhere(Hold); err != nil {
		return err
	}
	if len(groups) > 1 {
		defer func(since time.Time) { c.paused = min(time.Since(since), pauseLease) }(time.Now())
		if _, err := c.everywhere(Pause); err != nil {
			return err
		}
	}
	encoded, err := c.everywhere(Confirm)
	if err != nil {
		return err
	}
	if c.catalog = new(catalog.Catalog); encoded != "" {
		if err := json.Unmarshal([]byte(encoded), c.catalog); err != nil {
			return fmt.Errorf("cannot read the catalog: %w", err)
		}
	}
	if !slices.EqualFunc(groups, c.catalog.Outlines(), func(held, listed catalog.Outline) bool { return held.ID == listed.ID }) {
		return errGroupsChanged
	}
	return nil
}

func (c *Cut) assign(group catalog.Outline, member uint64) {
	at := slices.IndexFunc(c.sites, func(s *site) bool { return s.member == member })
	if at < 0 {
		at, c.sites = len(c.sites), append(c.sites, c.newSite(member))
	}
	s := c.sites[at]
	s.groups, c.siteOf[group.ID] = append(s.groups, group), s
}

// everywhere takes a step on all members at once, and returns the catalog from the default group's answer.
func (c *Cut) everywhere(step Step) (encoded string, err error) {
	calls, ctx := errgroup.WithContext(c.ctx)
	for _, s := range c.sites {
		calls.Go(func() error {
			answer, err := s.ask(ctx, step)
			if s == c.siteOf[catalog.DefaultID] {
				encoded = answer.Catalog
			}
			return err
		})
	}
	err = c.explain(calls.Wait())
	return encoded, err
}

// explain prefers the reason for which the whole cut has ended.
func (c *Cut) explain(err error) error {
	if err != nil && c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	return err
}

// Write writes the backup. Call it once.
func (c *Cut) Write(out io.Writer) error {
	groups := c.catalog.Outlines()
	parts := make([]history.Part, len(groups))
	for i, group := range groups {
		s := c.siteOf[group.ID]
		parts[i] = history.Part{Group: group, Write: func(out io.Writer) error {
			if group.ID == s.groups[len(s.groups)-1].ID {
				defer s.release()
			}
			return c.explain(c.cluster.Copy(c.ctx, s.member, CopyRequest{Cut: c.id, Group: group.ID}, out))
		}}
	}
	return history.WriteBackup(out, c.cluster.ID, parts...)
}

// Close lets the groups go.
func (c *Cut) Close() {
	for _, s := range c.sites {
		s.release()
	}
	c.fail(nil)
}
