package cluster

import (
	"context"
	"time"
)

// SetClock gives a member a clock of the test's.
func (c *Config) SetClock(clock func() time.Time) { c.clock = clock }

// RemoveOwnReplica has a leader commit its removal from Raft, as one does that
// is elected with that entry in its log. It reports whether the replica has stopped.
func (n *Node) RemoveOwnReplica(ctx context.Context) bool {
	main := n.member.Load().main
	if seen, err := main.raft.Replicas(ctx); err == nil && main.termLed() != 0 {
		_ = main.raft.Remove(ctx, seen, main.replicaID) // it stops before it can say
	}
	return main.raft.Removed()
}
