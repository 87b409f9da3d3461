package raft

import "testing"

func TestTheLastButOneVoterOutlivesItsRemovalUntilTheOtherCannotForgetIt(t *testing.T) {
	founder, joiner := startPair(t)
	founder.commit(t)
	founder.add(t, 2)
	eventually(t, "the joiner votes", func() bool {
		seen, err := founder.Replicas(t.Context())
		return err == nil && joiner.CatchUp(t.Context()) == nil && founder.Promote(t.Context(), seen, 2) == nil
	})
	eventually(t, "it is removed", func() bool {
		founder.OfferLeadership(1)
		seen, err := founder.Replicas(t.Context())
		if leader, _ := founder.Leader(); err == nil && leader == 1 && len(seen.Removed) == 0 {
			_ = founder.Remove(t.Context(), seen, 2) // the next look tells
		}
		return len(seen.Removed) == 1
	})

	onDisk, err := OpenStored(founder.host.config.Dir, "test", 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = onDisk.Close() }()
	own, _ := onDisk.Extent()
	if theirs, _ := joiner.Stored.Extent(); own.Committed != own.Last || theirs.Committed >= own.Last {
		t.Fatalf("the disk of the one that stays has %+v, and the other knows %+v", own, theirs)
	}
}
