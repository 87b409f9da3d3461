package target

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/client"
)

// tallyQuery asks an [Echo] for its [Tally].
const tallyQuery = "tally"

// Tally tells how a replica came by its count.
type Tally struct {
	// Count is replicated, so a snapshot restores it.
	Count uint64
	// Callbacks is the part of Count that this instance ran itself.
	Callbacks uint64
	// Snapshots is how many this instance has taken.
	Snapshots uint64
}

// Tallies has the tally of member i+1 at i.
type Tallies [rig.Members]Tally

// Tallies asks every replica.
func (t *Target) Tallies(ctx context.Context) (tallies Tallies, err error) {
	for i, address := range t.Addresses {
		answer, err := t.Client.Query(ctx, []byte(tallyQuery), client.StaleAt(address))
		if err == nil {
			_, err = binary.Decode(answer, binary.LittleEndian, &tallies[i])
		}
		if err != nil {
			return tallies, fmt.Errorf("asking node %d for its tally: %w", i+1, err)
		}
	}
	return tallies, nil
}

// RequireWholeLog fails if a replica has loaded a snapshot in place of any message.
func (t *Target) RequireWholeLog(ctx context.Context) error {
	tallies, err := t.Tallies(ctx)
	if err != nil {
		return err
	}
	return tallies.requireWholeLog()
}

func (ts Tallies) requireWholeLog() error {
	for i, t := range ts {
		if t.Callbacks != t.Count {
			return fmt.Errorf("node %d loaded a snapshot, and ran only %d of %d messages", i+1, t.Callbacks, t.Count)
		}
	}
	return nil
}
