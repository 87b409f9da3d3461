package house

import (
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// budgetVersion brings budgets: a message, a rule for bids, and accounts in the snapshot.
// Below it the house may run beside binaries that know none of that, and must
// answer every message as they do.
const budgetVersion = 2

// Versions implements [service.Versioned].
func (h *house) Versions() (lowest, highest uint32) { return 1, budgetVersion }

// OnUpgrade implements [service.Upgrader]. It commits each participant to the listed
// auctions that they lead or have won. Version 1 has no record of those it removed.
func (h *house) OnUpgrade(_ service.Cluster, from, to uint32) {
	if from < budgetVersion && to >= budgetVersion {
		h.auctions.Scan(func(_ int64, auction schema.AuctionT) bool {
			if auction.Bids > 0 {
				h.accounts.Set(auction.Winner, commit(h.account(auction.Winner), auction.Price))
			}
			return true
		})
	}
}

// checkCommand passes a message that is safe to read at this version. A damaged
// SetBudget is not malformed at version 1, where binaries cannot look inside one.
func checkCommand(version uint32, msg []byte) error {
	verifier := schema.Commands
	if version < budgetVersion {
		verifier = schema.Version1Commands
	}
	if err := verifier.Verify(msg); err != nil {
		return service.Errorf(schema.CodeMalformedMessage, "%v", err)
	}
	if version < budgetVersion && schema.GetRootAsCommand(msg, 0).ActionType() == schema.ActionSetBudget {
		return unknownAction(schema.ActionSetBudget)
	}
	return nil
}

// lastRecord is the greatest kind of record in a snapshot of this version.
func lastRecord(version uint32) schema.State {
	if version < budgetVersion {
		return schema.StateAuction
	}
	return schema.StateAccount
}
