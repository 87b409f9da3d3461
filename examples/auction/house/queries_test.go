package house

import (
	"math"
	"testing"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

func TestPagesGiveEveryParticipantByAscendingID(t *testing.T) {
	f := newFixture(t)
	for _, id := range []int64{math.MaxInt64, 0, math.MinInt64, -1} {
		f.accept(&schema.AddParticipantT{Id: id, Name: "Ada"})
	}
	var pages [][]int64
	for next := new(int64(math.MinInt64)); next != nil; {
		page := f.participants(schema.ListParticipantsT{From: *next, Limit: 2})
		pages, next = append(pages, []int64{page.Rows[0].Id, page.Rows[1].Id}), page.Next
	}
	equal(t, "pages", pages, [][]int64{{math.MinInt64, -1}, {0, 500}, {501, math.MaxInt64}})
}

func TestPageOfAuctionsIsBoundedAndAscending(t *testing.T) {
	f := newFixture(t)
	for range schema.MaxPageSize + 1 {
		f.accept(lot())
	}
	for _, limit := range []uint32{0, schema.MaxPageSize, math.MaxUint32} {
		page := f.auctions(schema.ListAuctionsT{Limit: limit})
		equal(t, "rows", len(page.Rows), schema.MaxPageSize)
		for i, row := range page.Rows {
			equal(t, "id", row.Id, int64(i+1))
		}
		last := f.auctions(schema.ListAuctionsT{From: *page.Next})
		equal(t, "rows of the last page", len(last.Rows), 1)
		equal(t, "next of the last page", last.Next, nil)
	}
}

func TestWatchBeginsWithAPageAndGivesOnlyLaterEvents(t *testing.T) {
	f := withOpenAuction(t)
	f.accept(bid(buyer, 10))
	first, stream, err := f.Open().Watch(schema.Topic, (&schema.ListAuctionsT{}).Message())
	equal(t, "error", err, nil)
	equal(t, "first reply", first, f.query((&schema.ListAuctionsT{}).Query()))
	later := f.accept(bid(buyer, 11))
	equal(t, "events", stream.Take(), [][]byte{later})
}
