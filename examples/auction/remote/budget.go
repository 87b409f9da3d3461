package remote

import (
	"context"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

// SetBudget limits the sum of the bids with which a participant leads or has won, or with 0
// lifts the limit. A house at version 1 rejects it with [schema.CodeUnknownMessage].
func (h House) SetBudget(ctx context.Context, participant, budget int64) error {
	_, err := h.call(ctx, (&schema.SetBudgetT{Participant: participant, Budget: budget}).Message())
	return err
}
