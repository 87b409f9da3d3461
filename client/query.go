package client

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/dial"
)

const (
	// maxQueuedQueries wait for the next batch. Further callers wait to join them.
	maxQueuedQueries = 4096
	// queryIdleTimeout closes a connection that carries no queries.
	queryIdleTimeout = 5 * time.Second
)

// Query asks the service's OnQuery, without writing to the log. By default it is
// linearizable: the answer reflects every call that returned before it began.
// Its failures are the service's own error or [ErrNotSent].
func (c *Client) Query(ctx context.Context, q []byte, options ...QueryOption) ([]byte, error) {
	if err := checkSize("query", len(q), c.maxMessageSize); err != nil {
		return nil, err
	}
	var target queryTarget
	for _, option := range options {
		option(&target)
	}
	return c.ask(ctx, q, target)
}

func (c *Client) ask(ctx context.Context, q []byte, target queryTarget) ([]byte, error) {
	querier, err := c.querier(target)
	if err != nil {
		return nil, failed(ErrNotSent, err)
	}
	pending := &query{call: newCall(), payload: bytes.Clone(q), abandoned: ctx.Done()}
	for queue := querier.queue; ctx.Err() == nil; {
		select {
		case queue <- pending:
			queue = nil
		case <-pending.done:
			return pending.reply, pending.err
		case <-c.Done():
			return nil, failed(ErrNotSent, c.Err())
		case <-ctx.Done():
		}
	}
	return nil, notSent(ctx, *querier.outage.Load())
}

type query struct {
	*call

	payload   []byte
	abandoned <-chan struct{}
}

func (q *query) isAbandoned() bool {
	select {
	case <-q.abandoned:
		return true
	default:
		return false
	}
}

type queryTarget struct {
	stale   bool
	address string
	wait    fb.QueriesT
}

// querier carries the queries for one target, a batch at a time, on a connection
// of its own. They change nothing, so after a failure it simply asks again.
type querier struct {
	client *Client
	search dial.Search
	header fb.QueriesT
	queue  chan *query
	outage atomic.Pointer[error]

	link  link // its Conn is nil while there is none
	batch []*query
	body  []byte
}

func (c *Client) querier(target queryTarget) (*querier, error) {
	if target.address != "" {
		var err error
		if target.address, err = conn.CleanAddress(target.address); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped != nil {
		return nil, c.stopped
	}
	q := c.queriers[target]
	if q == nil {
		q = &querier{client: c, header: target.wait, queue: make(chan *query, maxQueuedQueries)}
		q.search = dial.Search{Endpoint: conn.Query, Only: target.address, Failed: q.setOutage}
		if target.stale {
			q.search.Endpoint = conn.StaleQuery
		}
		q.setOutage(nil)
		c.queriers[target] = q
		go q.run(c.life)
	}
	return q, nil
}

func (q *querier) setOutage(err error) { q.outage.Store(&err) }

func (q *querier) run(ctx context.Context) {
	defer q.disconnect()
	idle := time.NewTimer(queryIdleTimeout)
	defer idle.Stop()
	for {
		select {
		case first := <-q.queue:
			q.gather(first)
			q.answerBatch(ctx)
			idle.Reset(queryIdleTimeout)
		case <-idle.C:
			q.disconnect()
		case <-ctx.Done():
			return
		}
	}
}

func (q *querier) disconnect() {
	if q.link.Conn != nil {
		q.link.Close()
		q.link = link{}
	}
}

func (q *querier) gather(first *query) {
	q.batch = []*query{first}
	for size := len(first.payload); size < wire.MaxChunkSize && len(q.batch) < maxQueuedQueries && len(q.queue) > 0; {
		next := <-q.queue
		q.batch = append(q.batch, next)
		size += len(next.payload)
	}
}

func (q *querier) answerBatch(ctx context.Context) {
	for ctx.Err() == nil {
		if q.batch = slices.DeleteFunc(q.batch, (*query).isAbandoned); len(q.batch) == 0 {
			return
		}
		if q.link.Conn == nil {
			var err error
			if q.link, err = q.client.open(ctx, q.search); err != nil {
				q.failBatch(err)
				return
			}
			q.setOutage(nil)
			continue // some may have been abandoned meanwhile
		}
		if err := q.exchange(ctx); err != nil {
			q.client.abandon(q.link)
			q.link = link{}
			if _, final := errors.AsType[finalError](err); final {
				q.failBatch(err)
			}
		}
	}
}

func (q *querier) failBatch(cause error) {
	for _, pending := range q.batch {
		pending.finish(nil, failed(ErrNotSent, cause))
	}
	q.batch = nil
}

// exchange sends the batch, and removes each query from it as it is answered.
func (q *querier) exchange(ctx context.Context) error {
	defer context.AfterFunc(ctx, q.link.Close)()
	q.body = q.body[:0]
	for _, pending := range q.batch {
		q.body = wire.AppendRecord(q.body, wire.Message, pending.payload)
	}
	err := q.link.Write(&q.header, q.body)
	for err == nil && len(q.batch) > 0 {
		var header wire.Header
		var body []byte
		header, body, err = q.link.Read()
		switch header := header.(type) {
		case nil:
		case *fb.AnswersT:
			err = q.receive(body)
		case *fb.RefusalT:
			err = refusalError(header)
		default:
			err = wire.Unexpected(header)
		}
	}
	return err
}

func (q *querier) receive(answers []byte) error {
	for len(answers) > 0 && len(q.batch) > 0 {
		kind, payload, rest, err := wire.CutRecord(answers)
		if err != nil {
			return err
		}
		q.batch[0].complete(kind, payload)
		q.batch, answers = q.batch[1:], rest
	}
	return nil
}
