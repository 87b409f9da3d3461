package house

import (
	"math/bits"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// setBudget limits later bids. Those already accepted stand, even if they exceed it.
func (h *house) setBudget(from service.Caller, set *schema.SetBudgetT) error {
	if err := h.checkActor(from, set.Participant); err != nil {
		return err
	}
	if set.Budget < 0 {
		return service.Errorf(schema.CodeInvalidBudget, "the budget is negative")
	}
	account := h.account(set.Participant)
	account.Budget = set.Budget
	h.accounts.Set(set.Participant, account)
	return nil
}

// takeLead commits the bidder to price and releases whoever led the auction.
// If the bidder's budget does not allow that, it changes nothing.
func (h *house) takeLead(auction *schema.AuctionT, bidder, price int64) error {
	account := commit(h.account(bidder), price)
	if auction.Winner == bidder {
		account = commit(account, -auction.Price)
	}
	if account.Budget > 0 && (account.CommittedHigh > 0 || account.CommittedLow > uint64(account.Budget)) {
		return service.Errorf(schema.CodeOverBudget, "participant %d would be committed to more than their budget of %d", bidder, account.Budget)
	}
	h.accounts.Set(bidder, account)
	if auction.Bids > 0 && auction.Winner != bidder {
		h.accounts.Set(auction.Winner, commit(h.account(auction.Winner), -auction.Price))
	}
	return nil
}

// account is empty for a participant who has neither led nor set a budget.
func (h *house) account(participant int64) schema.AccountT {
	account, _ := h.accounts.Get(participant)
	account.Participant = participant
	return account
}

// commit returns the account with amount, which may be negative, added to its sum.
func commit(account schema.AccountT, amount int64) schema.AccountT {
	var carry uint64
	account.CommittedLow, carry = bits.Add64(account.CommittedLow, uint64(amount), 0)
	account.CommittedHigh += uint64(amount>>63) + carry // the shift extends the sign
	return account
}
