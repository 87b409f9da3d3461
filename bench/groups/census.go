package groups

import (
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// censusPause keeps the asking from taking much of the cores, since a status lists every group.
const censusPause = 25 * time.Millisecond

// census is the status of each member that gave one, by id.
type census map[uint64]*peers.Status

func (t *trial) takeCensus(ctx context.Context, ids []int) census {
	c := census{}
	for _, id := range ids {
		if status, err := testcluster.Status(ctx, t.Addresses[id-1]); err == nil {
			c[uint64(id)] = &status
		}
	}
	return c
}

// leaderOf returns the member that says it leads a group, if enough members to make
// a majority name it in the same term. Otherwise it returns 0.
func (c census) leaderOf(group string) uint64 {
	for id, status := range c {
		claim, agreed := status.Group(group), 0
		for _, other := range c {
			if view := other.Group(group); view.Leader == id && view.Term == claim.Term {
				agreed++
			}
		}
		if claim.Leader == id && agreed > rig.Members/2 {
			return id
		}
	}
	return 0
}

// spread is how many groups each member leads, by id. At 0 are those that have no leader.
type spread [1 + rig.Members]int

func (c census) spreadOf(groups []string) (s spread) {
	for _, group := range groups {
		s[c.leaderOf(group)]++
	}
	return s
}

// awaitLeaders returns the first census of these members in which every group has a leader.
func (t *trial) awaitLeaders(ctx context.Context, ids []int) (s spread, err error) {
	leaderless := len(t.names)
	err = rig.PollEvery(ctx, censusPause, func() (bool, error) {
		c := t.takeCensus(ctx, ids)
		if s = c.spreadOf(t.names); ctx.Err() == nil {
			leaderless = s[0]
		}
		return s[0] == 0 && c.leaderOf(client.DefaultGroup) != 0, t.RequireRunning(ids...)
	})
	if err != nil {
		return s, fmt.Errorf("waiting for leaders, which %d groups lack: %w", leaderless, err)
	}
	return s, nil
}
