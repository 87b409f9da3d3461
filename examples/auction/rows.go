package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

// updateRow is what is printed of the part of an auction that changes.
type updateRow struct {
	ID     int64  `json:"id"`
	Status string `json:"status"`
	Price  int64  `json:"price"`
	Bids   int64  `json:"bids"`
	// Winner and LastUpdate are nil until the first bid.
	Winner     *int64     `json:"winner"`
	LastUpdate *time.Time `json:"last_update"`
}

func newUpdateRow(u *schema.UpdateT) updateRow {
	row := updateRow{ID: u.Id, Status: u.Status.String(), Price: u.Price, Bids: u.Bids}
	if u.Bids > 0 {
		row.Winner, row.LastUpdate = new(u.Winner), new(schema.Time(u.LastUpdate))
	}
	return row
}

func (r updateRow) standing() string {
	if r.Winner == nil {
		return "no bids"
	}
	return fmt.Sprintf("bid %d, of %d by participant %d", r.Bids, r.Price, *r.Winner)
}

// auctionRow is what is printed of a whole auction.
type auctionRow struct {
	updateRow

	Creator     int64     `json:"creator"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Start       time.Time `json:"start"`
	End         time.Time `json:"end"`
}

func newAuctionRow(a *schema.AuctionT) auctionRow {
	return auctionRow{
		updateRow:   newUpdateRow(new(a.Update())),
		Creator:     a.Creator,
		Name:        a.Name,
		Description: a.Description,
		Start:       schema.Time(a.StartTime),
		End:         schema.Time(a.EndTime),
	}
}

func newAuctionRows(auctions []*schema.AuctionT) []auctionRow {
	rows := make([]auctionRow, len(auctions))
	for i, auction := range auctions {
		rows[i] = newAuctionRow(auction)
	}
	return rows
}

func (r auctionRow) offer() string {
	return fmt.Sprintf("%s, open from %s to %s", r.Name, formatTime(r.Start), formatTime(r.End))
}

func auctionColumns() []string {
	return []string{"ID", "STATUS", "PRICE", "BIDS", "WINNER", "CREATOR", "START", "END", "NAME", "DESCRIPTION"}
}

func (r auctionRow) cells() []string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	winner := "-"
	if r.Winner != nil {
		winner = number(*r.Winner)
	}
	return []string{
		number(r.ID), r.Status, number(r.Price), number(r.Bids), winner, number(r.Creator),
		formatTime(r.Start), formatTime(r.End), r.Name, r.Description,
	}
}

func formatTime(t time.Time) string { return t.Format(time.RFC3339) }
