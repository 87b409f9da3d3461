package client

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/service"
)

var errOutOfStep = errors.New("the member's results do not continue this session's")

// read takes frames until the link fails or the session ends. It never waits
// for a caller, so nothing that goes unread holds up anything else.
func (c *Client) read(l link) error {
	for {
		header, body, err := l.Read()
		switch header := header.(type) {
		case nil:
		case *fb.ResultsT:
			err = c.receiveResults(header, body)
		case *fb.EventsT:
			err = c.receiveEvents(header, body)
		case *fb.NoticeT:
			c.receiveNotice(header)
		case *fb.ClosedT:
			_ = l.Write(&fb.GoodbyeT{}, nil) // without it the cluster forgets the session later
			err = closeCause(service.CloseReason(header.Reason))
			// Every result has arrived, and a closed session applies nothing more.
			c.end(err, ErrNotSent)
		case *fb.RefusalT:
			err = refusalError(header)
		default:
			err = wire.Unexpected(header)
		}
		if err != nil {
			return err
		}
	}
}

func closeCause(reason service.CloseReason) error {
	if reason == service.ClosedByClient {
		return ErrClosed
	}
	return &SessionEndedError{Reason: reason}
}

func (c *Client) receiveNotice(notice *fb.NoticeT) {
	c.finder.SetMembers(notice.Members)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replicas = replicaCount{voters: int(notice.Voters), live: int(notice.Live)}
	if c.refusal = nil; notice.Refusing != "" {
		c.refusal = fmt.Errorf("%w: %s", ErrDiskFull, notice.Refusing)
	}
	c.announceChange()
}

func (c *Client) receiveEvents(header *fb.EventsT, body []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stream := c.streams[header.Stream]; stream != nil {
		return stream.receive(header, body)
	}
	return nil
}

func (c *Client) receiveResults(header *fb.ResultsT, body []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if header.Offset != c.results.End() {
		return errOutOfStep
	}
	// The log may get ahead of this connection, with bytes that an earlier one carried.
	c.requests.TrimTo(header.RequestsReceived)
	c.sent, c.credit = max(c.sent, c.requests.Start()), header.Credit

	waiting := len(c.expected)
	err := c.results.Consume(body, c.dispatch)
	if woken := waiting - len(c.expected); woken > 0 {
		c.crowded.Store(woken > 1)
	}
	if c.sendable() > 0 || c.owedAck() >= ackSize {
		c.writer.Notify()
	}
	c.announceChange()
	return err
}

// dispatch hands the whole records in data to those who expect them, and
// returns the bytes used.
func (c *Client) dispatch(data []byte) (used int, err error) {
	for used < len(data) {
		if len(c.expected) == 0 {
			return used, errOutOfStep
		}
		next, start := &c.expected[0], used
		for next.count > 0 {
			var kind wire.Kind
			var payload []byte
			var size int
			if kind, payload, size, err = wire.NextRecord(data[used:], wire.MaxRecordSize); size == 0 {
				break
			}
			if next.call != nil {
				next.call.complete(kind, payload)
			}
			next.count--
			used += size
			c.answered.count++
		}
		c.answered.bytes += uint64(used - start)
		if next.pipeline != nil && used > start {
			next.pipeline.deliver(data[start:used])
		}
		if next.count > 0 {
			break
		}
		*next, c.expected = expectation{}, c.expected[1:]
	}
	return used, err
}
