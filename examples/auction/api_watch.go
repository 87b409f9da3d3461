package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/route"
)

const (
	// quietInterval is how long a watch goes without a message. A browser cannot see
	// pings, so this is how a page tells a quiet house from a frozen member.
	quietInterval = 2 * time.Second
	// clusterPatience ends the watch of a member that is cut off, so that its page tries another.
	clusterPatience = 5 * time.Second
)

// listing is a watch's first message.
type listing struct {
	Event    string       `json:"event"`
	Auctions []auctionRow `json:"auctions"`
	Members  []string     `json:"members"`
}

// serveWatch sends every auction, and then the lines of watch --json, a message each.
func serveWatch(origins func() []string) route.SocketHandler {
	return func(s route.Socket, r *http.Request, from route.Caller) error {
		house, out := remote.House{Client: from.Client}, json.NewEncoder(messageWriter{s})
		opening, cancel := context.WithTimeout(r.Context(), clusterPatience)
		defer cancel()
		auctions, feed, err := house.Watch(opening)
		if err != nil {
			return err
		}
		defer feed.Close()
		for err = out.Encode(listing{"listed", newAuctionRows(auctions), origins()}); err == nil; {
			err = sendNext(r.Context(), house, feed, out)
		}
		return err
	}
}

func sendNext(ctx context.Context, house remote.House, feed *remote.Feed, out *json.Encoder) error {
	waiting, cancel := context.WithTimeout(ctx, quietInterval)
	defer cancel()
	event, err := feed.Next(waiting)
	if err == nil {
		line, _ := describeEvent(event)
		return out.Encode(line)
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, clusterPatience)
	defer cancel()
	if _, err := house.Client.Query(asking, (&schema.ListParticipantsT{Limit: 1}).Query()); err != nil {
		return err
	}
	return out.Encode(map[string]string{"event": "quiet"})
}

// messageWriter makes each write a message. An encoder writes each value at once.
type messageWriter struct{ socket route.Socket }

func (w messageWriter) Write(p []byte) (int, error) { return len(p), w.socket.SendText(p) }
