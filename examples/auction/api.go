package main

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/route"
)

// mountAPI adds the JSON API. It answers with the objects that the commands print for --json.
func mountAPI(router route.Router) {
	router.Handle("GET /api/participants", answer(http.StatusOK, getParticipants))
	router.Handle("PUT /api/participants/{id}", answer(http.StatusOK, putParticipant))
	router.Handle("GET /api/auctions", answer(http.StatusOK, getAuctions))
	router.Handle("POST /api/auctions", answer(http.StatusCreated, postAuction))
	router.Handle("POST /api/auctions/{id}/bids", answer(http.StatusOK, postBid))
	router.Handle("PUT /api/minimum-duration", answer(http.StatusOK, putMinimumDuration))
	router.HandleSocket("GET /api/watch", serveWatch(router.Origins))
}

// answer makes a handler of a function that asks the house.
func answer[Row any](status int, ask func(*http.Request, remote.House) (Row, error)) route.Handler {
	return func(w http.ResponseWriter, r *http.Request, from route.Caller) error {
		row, err := ask(r, remote.House{Client: from.Client, IdempotencyKey: from.IdempotencyKey})
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(row) // it fails only if the caller has gone
		}
		return err
	}
}

func getParticipants(r *http.Request, house remote.House) ([]participantRow, error) {
	participants, err := house.Participants(r.Context())
	return newParticipantRows(participants), err
}

func putParticipant(r *http.Request, house remote.House) (row participantRow, err error) {
	if err := cmp.Or(pathID(r, &row.ID), decode(r, need("name", (*textValue)(&row.Name)))); err != nil {
		return row, err
	}
	return row, house.AddParticipant(r.Context(), row.ID, row.Name)
}

func getAuctions(r *http.Request, house remote.House) ([]auctionRow, error) {
	auctions, err := house.Auctions(r.Context())
	return newAuctionRows(auctions), err
}

func postAuction(r *http.Request, house remote.House) (auctionRow, error) {
	create := schema.CreateAuctionT{Description: defaultDescription}
	start, end := momentValue{moment: after(0)}, momentValue{}
	const unset = time.Duration(-1 << 63)
	duration := unset
	if err := decode(r,
		need("creator", (*numberValue)(&create.Creator)),
		need("name", (*textValue)(&create.Name)),
		allow("description", (*textValue)(&create.Description)),
		allow("start", &start),
		allow("end", &end),
		allow("duration", (*durationValue)(&duration)),
	); err != nil {
		return auctionRow{}, err
	}
	if duration == unset {
		duration = defaultDuration
	} else if end.moment != nil {
		return auctionRow{}, route.BadRequest(`give "duration" or "end", not both`)
	}
	create.StartTime, create.EndTime = start.moment, cmp.Or(end.moment, schema.Lasting(duration))
	auction, err := house.CreateAuction(r.Context(), &create)
	if err != nil {
		return auctionRow{}, err
	}
	return newAuctionRow(auction), nil
}

func postBid(r *http.Request, house remote.House) (updateRow, error) {
	var bid schema.BidT
	if err := cmp.Or(pathID(r, &bid.Auction), decode(r, need("bidder", (*numberValue)(&bid.Bidder)), need("price", (*numberValue)(&bid.Price)))); err != nil {
		return updateRow{}, err
	}
	update, err := house.Bid(r.Context(), &bid)
	if err != nil {
		return updateRow{}, err
	}
	return newUpdateRow(update), nil
}

func putMinimumDuration(r *http.Request, house remote.House) (map[string]string, error) {
	var duration time.Duration
	if err := decode(r, need("minimum_duration", (*durationValue)(&duration))); err != nil {
		return nil, err
	}
	return map[string]string{"minimum_duration": duration.String()}, house.SetMinimumDuration(r.Context(), duration)
}
