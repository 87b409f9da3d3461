package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/service"
)

// retryPause follows a connection that a member took and then gave up.
const retryPause = 10 * time.Millisecond

// connLimits gives up on a member that has missed three pings.
var connLimits = conn.Limits{MaxBody: wire.MaxRecordSize + 2*wire.MaxChunkSize, Silence: 3 * conn.ClientPing, Ping: conn.ClientPing}

// link is a connection and where it leads.
type link struct {
	*conn.Conn

	address string
}

func (c *Client) open(ctx context.Context, search dial.Search) (link, error) {
	socket, address, err := c.finder.Find(ctx, search)
	if err != nil {
		return link{}, err
	}
	return link{Conn: conn.New(socket, connLimits), address: address}, nil
}

// abandon closes a link that has failed, and pauses before the next attempt.
func (c *Client) abandon(l link) {
	l.Close()
	c.finder.Suspect(l.address)
	time.Sleep(retryPause)
}

// finalError is a member's refusal that trying again cannot change.
type finalError string

func (e finalError) Error() string { return string(e) }

func refusalError(refusal *fb.RefusalT) error {
	if refusal.Final {
		return finalError(refusal.Reason)
	}
	return errors.New(refusal.Reason)
}

// stayConnected serves one connection after another, until the session ends.
func (c *Client) stayConnected(l link) {
	for {
		err := c.serve(l)
		c.setOutage(err)
		c.abandon(l)
		if _, final := errors.AsType[finalError](err); !final && c.life.Err() == nil {
			if l, err = c.connect(c.life); err == nil {
				continue
			}
		}
		if reason, final := errors.AsType[finalError](err); final {
			err = &SessionEndedError{Reason: service.CloseReason(reason)}
		}
		c.end(err, ErrOutcomeUnknown)
		return
	}
}

func (c *Client) setOutage(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outage, c.refusal = err, nil
	if refusal, ok := errors.AsType[*conn.Refusal](err); ok && refusal.Status == conn.StatusDiskFull {
		c.refusal = fmt.Errorf("%w: %s", ErrDiskFull, refusal.Reason)
		c.announceChange()
	}
}

// connect opens or resumes the session at the leader. Its errors are final.
func (c *Client) connect(ctx context.Context) (link, error) {
	search := dial.Search{Endpoint: conn.Session, Impatient: c.sessionID == 0, Failed: c.setOutage}
	for {
		l, err := c.open(ctx, search)
		if err != nil {
			return link{}, err
		}
		stopWatching := context.AfterFunc(ctx, l.Close)
		err = c.greet(l)
		if !stopWatching() {
			return link{}, fmt.Errorf("%w; last: %s did not open the session", dial.Ended(ctx), l.address)
		}
		if err == nil {
			return l, nil
		}
		c.abandon(l)
		if _, final := errors.AsType[finalError](err); final {
			return link{}, err
		}
	}
}

func (c *Client) greet(l link) error {
	if err := l.Write(c.hello(), nil); err != nil {
		return err
	}
	header, _, err := l.Read()
	switch header := header.(type) {
	case nil:
		return err
	case *fb.WelcomeT:
		return c.resume(header)
	case *fb.RefusalT:
		return refusalError(header)
	default:
		return wire.Unexpected(header)
	}
}

func (c *Client) hello() *fb.HelloT {
	c.mu.Lock()
	defer c.mu.Unlock()
	hello := &fb.HelloT{
		Session:         c.sessionID,
		Secret:          c.secret[:],
		Timeout:         int64(c.options.SessionTimeout),
		Events:          c.options.Events,
		ResultsReceived: c.answered.count,
	}
	for _, s := range c.streams {
		hello.EventsReceived = append(hello.EventsReceived, &fb.StreamPositionT{Stream: s.id, Number: s.received})
	}
	return hello
}

// resume rewinds to what the log has, and owes every acknowledgement again.
func (c *Client) resume(welcome *fb.WelcomeT) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if welcome.RequestsReceived < c.requests.Start() || welcome.RequestsReceived > c.requests.End() {
		return errors.New("the member is behind this session, so it no longer leads")
	}
	if c.sessionID == 0 {
		c.sessionID, c.maxMessageSize = welcome.Session, int(welcome.MaxMessageSize)
	}
	c.requests.TrimTo(welcome.RequestsReceived)
	c.results = outbox.NewInbox(welcome.ResultsOffset, nil)
	c.sent, c.credit, c.reack, c.outage = welcome.RequestsReceived, 0, c.acked.count > 0, nil
	c.refusal, c.replicas = nil, replicaCount{} // a notice follows
	for _, s := range c.streams {
		if s.read > 0 {
			c.noteRead(s, 0)
		}
	}
	c.announceChange()
	return nil
}

// serve runs a connection until it fails or the session ends.
func (c *Client) serve(l link) error {
	ctx, cancel := context.WithCancel(c.life)
	context.AfterFunc(ctx, l.Close)
	var writer sync.WaitGroup
	writer.Go(func() { c.write(ctx, l) })
	err := c.read(l)
	cancel()
	writer.Wait()
	return err
}
