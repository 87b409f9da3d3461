package house

import (
	"bytes"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/snapshot"
)

// busyHouse has a closed, an open and a future auction. Each of its tables has a
// first row in which no field is zero, so a field that is not saved shows.
func busyHouse(t *testing.T) *fixture {
	t.Helper()
	f := withOpenAuction(t)
	f.actAs("ada")
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Ada"})
	f.accept(&schema.SetMinimumDurationT{Duration: int64(time.Second)})
	f.accept(bid(7, 10))
	f.accept(lot(ending(schema.Lasting(time.Hour))))
	f.accept(lot(starting(schema.FromNow(time.Hour))))
	f.Advance(length)
	f.accept(&schema.BidT{Auction: 2, Bidder: buyer, Price: 20})
	for range 2 {
		id := f.create(lot(starting(schema.FromNow(1)))).Id
		f.Advance(1)
		f.accept(&schema.BidT{Auction: id, Bidder: 7, Price: math.MaxInt64})
	}
	f.accept(budget(7, 100))

	c := contentsOf(f.house())
	equal(t, "fields of contents", reflect.TypeOf(c).NumField(), reflect.TypeFor[state]().NumField())
	for _, row := range []reflect.Value{reflect.ValueOf(c.Settings), reflect.ValueOf(c.Participants[0]), reflect.ValueOf(c.Auctions[0]), reflect.ValueOf(c.Accounts[0])} {
		for field, value := range row.Fields() {
			if value.IsZero() {
				t.Fatalf("give %v.%s a value in this test", row.Type(), field.Name)
			}
		}
	}
	return f
}

// servicetest compares a restored house with the original after every step, and
// writes each frozen state only after the next.
func TestEveryFieldSurvivesASnapshotThatIsFrozenWhileItChanges(t *testing.T) {
	f := busyHouse(t)
	f.accept(&schema.BidT{Auction: 2, Bidder: buyer, Price: 21})
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Countess"})
	f.accept(&schema.SetMinimumDurationT{})
	f.Advance(24 * time.Hour)
	equal(t, "auctions left", f.house().auctions.Len(), 0)
}

func TestWatchersTimersAndIDsCarryOnAfterARestore(t *testing.T) {
	f := withOpenAuction(t)
	f.Restore()
	f.NewLeader()
	f.accept(bid(buyer, 10))
	want := schema.UpdateT{Id: 1, Status: schema.StatusOPEN, Price: 10, Bids: 1, LastUpdate: f.Now().UnixNano(), Winner: buyer, Revision: 3}
	f.expectUpdates(want)

	f.Restore()
	f.Advance(length)
	want.Status, want.Revision = schema.StatusCLOSED, 4
	f.expectUpdates(want)

	f.Restore()
	f.Advance(Retention)
	f.expect(schema.CodeUnknownAuction, bid(buyer, 11))
	f.Restore()
	equal(t, "next id", f.create(lot()).Id, 2)
}

func TestOnTakeSnapshotSavesTheWholeState(t *testing.T) {
	h := busyHouse(t).house()
	equal(t, "state", contentsOf(reload(t, h.OnTakeSnapshot)), contentsOf(h))
}

// reload returns a house outside any cluster.
func reload(t testing.TB, write func(*snapshot.Writer) error) *house {
	t.Helper()
	loaded, err := load(t, store(t, budgetVersion, write))
	equal(t, "load", err, nil)
	return loaded
}

func store(t testing.TB, version uint32, write func(*snapshot.Writer) error) []byte {
	t.Helper()
	var stored bytes.Buffer
	w := snapshot.NewWriter(&stored, version)
	equal(t, "write", write(w), nil)
	equal(t, "close", w.Close(), nil)
	return stored.Bytes()
}

func load(t testing.TB, stored []byte) (*house, error) {
	t.Helper()
	r, err := snapshot.NewReader(bytes.NewReader(stored))
	equal(t, "open", err, nil)
	loaded := New().(*house)
	return loaded, loaded.OnLoadSnapshot(r)
}
