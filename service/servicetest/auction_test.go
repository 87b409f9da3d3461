package servicetest_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

type flaw uint8

const (
	sound flaw = iota
	closesByWallClock
	stampsByWallClock
	notifiesInMapOrder
	forgetsReserve
	panicsInMidBid
)

// auction sells one lot in an hour. A message is a bid, which is held in escrow.
type auction struct {
	flaw flaw

	Ends     time.Time
	Balances map[string]int
	Winner   string
	Escrow   int
	LastBid  int64
	reserve  int
}

const funds = 100

func auctionWith(f flaw) func() service.ClusteredService {
	return func() service.ClusteredService { return &auction{flaw: f, Balances: map[string]int{}} }
}

func (a *auction) OnStart(c service.Cluster) {
	a.Ends, a.Balances["ada"], a.Balances["bob"] = c.Time().Add(time.Hour), funds, funds
	c.Timers().Schedule(a.Ends, nil)
}

func (a *auction) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	now := c.Time()
	if a.flaw == closesByWallClock {
		now = time.Now()
	}
	price, _ := strconv.Atoi(string(msg))
	if now.After(a.Ends) || price <= a.Escrow || price > a.Balances[s.Principal()] {
		return nil, service.Errorf("REFUSED", "too late, too low or too high")
	}
	a.Balances[s.Principal()] -= price
	if a.flaw == panicsInMidBid && price == 13 {
		panic("unlucky")
	}
	if a.Winner != "" {
		a.Balances[a.Winner] += a.Escrow
	}
	a.Winner, a.Escrow, a.LastBid = s.Principal(), price, c.Time().Unix()
	switch a.flaw {
	case stampsByWallClock:
		a.LastBid = time.Now().Unix()
	case forgetsReserve:
		a.reserve = price / 2
	}
	return []byte("accepted"), nil
}

func (a *auction) OnTimerEvent(c service.Cluster, _ timers.Timer) {
	bidders := slices.Collect(maps.Keys(a.Balances))
	if a.flaw != notifiesInMapOrder {
		slices.Sort(bidders)
	}
	for _, bidder := range bidders {
		c.Publish("results", fmt.Appendf(nil, "%s won: %t", bidder, bidder == a.Winner))
	}
}

func (a *auction) OnTakeSnapshot(w *snapshot.Writer) error { return json.NewEncoder(w).Encode(a) }
func (a *auction) OnLoadSnapshot(r *snapshot.Reader) error { return json.NewDecoder(r).Decode(a) }

// conserved is the auction's invariant.
func conserved(c *servicetest.Cluster) error {
	a := c.Service().(*auction)
	if total := a.Balances["ada"] + a.Balances["bob"] + a.Escrow; total != 2*funds {
		return fmt.Errorf("there is %d in all", total)
	}
	return nil
}

// sale is an ordinary test, with nothing in it about determinism.
func sale(f flaw) func(testing.TB) {
	return func(t testing.TB) {
		c := servicetest.New(t, auctionWith(f))
		_, _ = c.OpenAs("ada").Call([]byte("10"))
		_, _ = c.OpenAs("bob").Call([]byte("13"))
		c.Advance(2 * time.Hour)
	}
}

func TestTheSoundAuctionPasses(t *testing.T) { equal(t, record(t, sale(sound)).failure, "") }

func TestAWallClockThatIsOnlyComparedIsCaught(t *testing.T) {
	mustFail(t, sale(closesByWallClock), `OnSessionMessage of session 1: "10"`, `"accepted"`, "too late", "reads the wall clock", "use c.Time()")
}

func TestACoarseWallClockThatNoOutputShowsIsCaught(t *testing.T) {
	mustFail(t, sale(stampsByWallClock), "auction.LastBid", `OnSessionMessage of session 1: "10"`, "946684800", "reads the wall clock")
}

func TestTheOrderOfAMapOfTwoKeysIsAlwaysCaught(t *testing.T) {
	for range 10 {
		mustFail(t, sale(notifiesInMapOrder), "OnTimerEvent of timer 1", "ada won: false", "bob won: true", "range over a map", "slices.Sorted")
	}
}

func TestAFieldMissingFromTheSnapshotIsCaughtThoughNoOutputShowsIt(t *testing.T) {
	mustFail(t, sale(forgetsReserve), `auction.reserve, after OnSessionMessage of session 1: "10"`, "auction_test.go:",
		"live replica:   5", "restored replica: 0", "write it in OnTakeSnapshot")
}

func TestAPanicBetweenTwoChangesFailsWithItsStack(t *testing.T) {
	mustFail(t, sale(panicsInMidBid), `OnSessionMessage of session 2: "13"`, "unlucky", "(*auction).OnSessionMessage", "check first")
}

func TestASurvivedPanicLeavesNoHalfMadeChange(t *testing.T) {
	c := servicetest.New(t, auctionWith(panicsInMidBid), servicetest.SurvivePanics())
	ada, bob := c.OpenAs("ada"), c.OpenAs("bob")
	call(t, ada, "10")
	for range 2 {
		_, err := bob.Call([]byte("13"))
		equal(t, service.CodeOf(err), service.CodePanic)
		equal(t, conserved(c), nil)
	}
	equal(t, call(t, bob, "14"), "accepted")
	equal(t, conserved(c), nil)
}
