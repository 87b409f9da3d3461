package raft

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/raft/transport"
)

const changeTimeout = 5 * time.Second

// address is that of the host which has a replica.
func address(replicaID uint64) string { return transport.Name(catalog.Host(replicaID)) }

// Replicas is a group's membership as Raft has it.
type Replicas struct {
	// Votes has an entry for each replica, and says whether it is a voter.
	Votes map[uint64]bool
	// Removed has the replicas that can never be members again.
	Removed map[uint64]struct{}
	// version makes a change count only if no other came first.
	version uint64
}

// Replicas returns the membership that is committed now.
func (g *Group) Replicas(ctx context.Context) (Replicas, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	membership, err := g.engine.SyncGetShardMembership(ctx, g.id)
	if err != nil {
		return Replicas{}, err
	}
	replicas := Replicas{Votes: map[uint64]bool{}, Removed: membership.Removed, version: membership.ConfigChangeID}
	for id := range membership.Nodes {
		replicas.Votes[id] = true
	}
	for id := range membership.NonVotings {
		replicas.Votes[id] = false
	}
	if len(membership.Nodes) == 1 && len(membership.Removed) > 0 {
		// Were it to forget that the other voter's removal is committed, it would wait for that one's vote for ever.
		err = g.Stored.log.Sync()
	}
	return replicas, err
}

// Add makes a new replica a non-voter, if the membership is still seen.
func (g *Group) Add(ctx context.Context, seen Replicas, replicaID uint64) error {
	request, err := g.engine.RequestAddNonVoting(g.id, replicaID, address(replicaID), seen.version, changeTimeout)
	return await(ctx, request, err)
}

// Promote makes a non-voter a voter, likewise.
func (g *Group) Promote(ctx context.Context, seen Replicas, replicaID uint64) error {
	request, err := g.engine.RequestAddReplica(g.id, replicaID, address(replicaID), seen.version, changeTimeout)
	return await(ctx, request, err)
}

// Remove takes a replica out for good, likewise.
func (g *Group) Remove(ctx context.Context, seen Replicas, replicaID uint64) error {
	voters := 0
	for _, voter := range seen.Votes {
		if voter {
			voters++
		}
	}
	if voters == 2 && seen.Votes[replicaID] {
		g.lastToLeave.Store(replicaID)
	} else if voters > 2 {
		g.lastToLeave.Store(0)
	}
	request, err := g.engine.RequestDeleteReplica(g.id, replicaID, seen.version, changeTimeout)
	return await(ctx, request, err)
}
