package house

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/snapshot"
)

// oldHouse is a release that has only version 1. That the house at version 1 is
// true to the real one is for TestVersion1IsAsItsReleaseRecordedIt to show.
type oldHouse struct{ *house }

func newOldHouse() service.ClusteredService         { return oldHouse{New().(*house)} }
func (oldHouse) Versions() (lowest, highest uint32) { return 1, 1 }

func TestTheUpgradeBringsBudgetsThatCountEarlierBids(t *testing.T) {
	for name, option := range map[string]servicetest.Option{
		"alone": servicetest.AtVersion(1), "beside an old binary": servicetest.Beside(newOldHouse),
	} {
		t.Run(name, func(t *testing.T) {
			f := withRival(t, option)
			f.accept(bidIn(1, buyer, 30))
			f.accept(bidIn(2, buyer, 40))
			f.accept(bidIn(3, buyer, 50))
			f.accept(bidIn(3, rival, 51))
			f.expect(schema.CodeUnknownMessage, budget(buyer, 100))

			f.Upgrade(2)
			f.expectUpdates()
			f.accept(budget(buyer, 100))
			f.Restore()
			f.expect(schema.CodeOverBudget, bidIn(4, buyer, 31))
			f.accept(bidIn(4, buyer, 30))
		})
	}
}

func TestADamagedSetBudgetIsUnknownAtVersion1AndMalformedAt2(t *testing.T) {
	msg := budget(buyer, 100).Message()
	msg = msg[:len(msg)-8]
	f := newFixture(t, servicetest.AtVersion(1))
	f.reject(schema.CodeUnknownMessage, msg)
	f.Upgrade(2)
	f.reject(schema.CodeMalformedMessage, msg)
}

func TestOnlySnapshotsOfVersion2HoldAccounts(t *testing.T) {
	h := busyHouse(t).house()
	loaded, err := load(t, store(t, 1, h.OnTakeSnapshot))
	equal(t, "load", err, nil)
	equal(t, "accounts", loaded.accounts.Len(), 0)

	account := schema.Encode(&schema.RecordT{State: &schema.StateT{Type: schema.StateAccount, Value: &schema.AccountT{}}})
	_, err = load(t, store(t, 1, func(w *snapshot.Writer) error { return w.WriteRecord(account) }))
	if err == nil || !strings.Contains(err.Error(), "unknown kind") {
		t.Fatalf("loading an account at version 1 gave %v", err)
	}
}

func TestUnderRandomTrafficAccountsMatchTheAuctionsFromTheUpgradeOn(t *testing.T) {
	f := withRival(t, servicetest.Beside(newOldHouse))
	bidders, codes := []int64{buyer, rival}, map[string]int{}
	workload := servicetest.Workload{
		Seed:     1,
		MaxPause: length / 1000,
		Act: func(r *rand.Rand, s *servicetest.Session) {
			var next action = budget(bidders[r.IntN(2)], r.Int64N(20_000))
			if auction, _ := f.house().auctions.Get(1 + r.Int64N(4)); r.IntN(10) > 0 {
				next = bidIn(auction.Id, bidders[r.IntN(2)], auction.Price+r.Int64N(50))
			}
			_, err := s.Call(next.Message())
			codes[codeOf(err)]++
		},
	}
	f.Run(workload)
	equal(t, "bids over budget at version 1", codes[schema.CodeOverBudget], 0)

	f.Upgrade(2)
	workload.Invariant = func() error {
		leads := map[int64]uint64{}
		for _, auction := range f.house().auctions.Values() {
			leads[auction.Winner] += uint64(auction.Price)
		}
		for _, id := range bidders {
			if account := f.house().account(id); account.CommittedLow != leads[id] || account.CommittedHigh != 0 {
				return fmt.Errorf("%+v leads with %d", account, leads[id])
			}
		}
		return nil
	}
	f.Run(workload)
	if codes[schema.CodeOverBudget] == 0 {
		t.Fatalf("no bid was over budget: %v", codes)
	}
}
