package house

import (
	"testing"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

// fromANewerSchema is a Command or a Query, which have one layout, of an unknown kind.
func fromANewerSchema() []byte {
	b := flatbuffers.NewBuilder(0)
	b.StartObject(0)
	value := b.EndObject()
	schema.CommandStart(b)
	schema.CommandAddActionType(b, 200)
	schema.CommandAddAction(b, value)
	b.Finish(schema.CommandEnd(b))
	return b.FinishedBytes()
}

func TestBadMessagesAndQueriesGetAnError(t *testing.T) {
	for _, test := range []struct {
		name string
		data []byte
		code string
	}{
		{"empty", nil, schema.CodeMalformedMessage},
		{"text", []byte("bid 1 100"), schema.CodeMalformedMessage},
		{"cut short", bid(buyer, 1).Message()[:20], schema.CodeMalformedMessage},
		{"no kind", schema.Encode(&schema.CommandT{}), schema.CodeUnknownMessage},
		{"unknown kind", fromANewerSchema(), schema.CodeUnknownMessage},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			f.reject(test.code, test.data)
			_, err := f.Query(test.data)
			equal(t, "query's code", codeOf(err), test.code)
		})
	}
}

func TestAuctionWithNoStartIsMalformed(t *testing.T) {
	newFixture(t).expect(schema.CodeMalformedMessage, lot(starting(nil)))
}

// FuzzRequest sends the same bytes as a query and as a message.
func FuzzRequest(f *testing.F) {
	for _, seed := range []action{
		lot(), bid(buyer, 1), &schema.AddParticipantT{Id: 7, Name: "Ada"},
		&schema.SetMinimumDurationT{Duration: 1}, &schema.ListAuctionsT{From: 1, Limit: 1}, budget(buyer, 1),
	} {
		f.Add(seed.Message())
	}
	f.Add((&schema.ListAuctionsT{From: 1, Limit: 1}).Query())
	f.Add((&schema.ListParticipantsT{From: 1, Limit: 1}).Query())
	f.Add(fromANewerSchema())

	f.Fuzz(func(t *testing.T, data []byte) {
		fx := withOpenAuction(t, servicetest.Reruns(0))
		before := contentsOf(fx.house())
		_, queryErr := fx.Query(data)
		_, err := fx.session.Call(data)
		for _, err := range []error{queryErr, err} {
			if code := codeOf(err); code == service.CodePanic || code == service.CodeUnspecified {
				t.Fatalf("%s: %v", code, err)
			}
		}
		if err != nil {
			equal(t, "state after a rejection", contentsOf(fx.house()), before)
			fx.expectUpdates()
		}

		fx.Advance(time.Date(lastYear+2, 1, 1, 0, 0, 0, 0, time.UTC).Sub(fx.Now()))
		equal(t, "auctions left at the end of time", fx.house().auctions.Len(), 0)
	})
}
