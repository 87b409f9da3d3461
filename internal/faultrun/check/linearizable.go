package check

import (
	"fmt"
	"math"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/lockstep/lockstep/internal/faultrun/ledger"
)

const searchTimeout = time.Minute

var register = porcupine.Model{
	Init: func() any { return uint64(0) },
	Step: func(state, input, _ any) (bool, any) {
		op, _ := input.(*Operation)
		legal := op.Outcome == Unknown || state == op.Reply.Result
		if op.Request.Op == ledger.Swap {
			return legal, op.Request.Value
		}
		return legal, state
	},
}

// linearizable holds if each register's calls and queries have one order that
// respects real time. It uses only what callers saw, and not the ledger.
func linearizable(h *History) error {
	var histories [ledger.Registers][]porcupine.Operation
	for _, op := range h.Operations {
		returned := int64(op.Returned)
		switch {
		case op.Request.Op == ledger.Swap && op.Outcome == Unknown:
			returned = math.MaxInt64
		case op.Request.Op != ledger.Swap && op.Request.Op != ledger.Read, op.Outcome != Answered, op.Via == StaleQuery:
			continue
		}
		histories[op.Request.Register] = append(histories[op.Request.Register], porcupine.Operation{Input: op, Call: int64(op.Called), Return: returned})
	}
	for i, history := range histories {
		if result := porcupine.CheckOperationsTimeout(register, history, searchTimeout); result != porcupine.Ok {
			return fmt.Errorf("the %d operations on register %d have no legal order: %s", len(history), i, result)
		}
	}
	return nil
}
