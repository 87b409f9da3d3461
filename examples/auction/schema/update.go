package schema

// Update returns the part of the auction that changes.
func (t *AuctionT) Update() UpdateT {
	return UpdateT{
		Id:         t.Id,
		Status:     t.Status,
		Price:      t.Price,
		Bids:       t.Bids,
		LastUpdate: t.LastUpdate,
		Winner:     t.Winner,
		Revision:   t.Revision,
	}
}
