package store

import (
	"context"
	"iter"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

const defaultPageRows = 512

// ReadOption is an option of [DB.Get] and [DB.Scan].
type ReadOption func(*readOptions)

type readOptions struct {
	stale    bool
	pageRows int
}

// Stale lets any replica answer from what it has applied, which may lack recent writes, the caller's own
// included. If that replica is too far behind to serve the key under the schema, the leader answers.
func Stale() ReadOption { return func(o *readOptions) { o.stale = true } }

// PageRows sets the most rows that a scan fetches at a time, from 1 to 4,096. The default is 512.
func PageRows(n int) ReadOption {
	return func(o *readOptions) { o.pageRows = min(max(n, 1), protocol.MaxPageRows) }
}

func gather(options []ReadOption) readOptions {
	o := readOptions{pageRows: defaultPageRows}
	for _, option := range options {
		option(&o)
	}
	return o
}

// Entry is a row and its key.
type Entry struct {
	Key string
	Row schema.Row
}

// Get returns the row under key, or nil if there is none. It is linearizable, unless [Stale].
func (db *DB) Get(ctx context.Context, table, key string, options ...ReadOption) (schema.Row, error) {
	if err := schema.CheckKey(key); err != nil {
		return nil, err
	}
	page, codec, err := db.read(ctx, table, protocol.Read{Key: key}, gather(options))
	if err != nil || len(page.Entries) == 0 || !page.Entries[0].Present {
		return nil, err
	}
	return codec.Decode(page.Entries[0].Row)
}

// Scan yields the rows from start up to but not including end, in order of key. An empty end is no end.
// An error is the last thing yielded.
//
// Each page is linearizable, unless [Stale], but the whole is no snapshot. Whatever splits or merges
// meanwhile, a key that is there throughout comes exactly once, and any other at most once.
func (db *DB) Scan(ctx context.Context, table, start, end string, options ...ReadOption) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := db.scan(ctx, table, protocol.Read{Key: start, End: end}, gather(options), yield); err != nil {
			yield(Entry{}, err)
		}
	}
}

func (db *DB) scan(ctx context.Context, table string, q protocol.Read, o readOptions, yield func(Entry, error) bool) error {
	if size := max(len(q.Key), len(q.End)); size > schema.MaxKeySize {
		return service.Errorf(schema.CodeLimit, "a bound of the scan has %d bytes, and the limit is %d", size, schema.MaxKeySize)
	}
	if q.End != "" && q.Key > q.End {
		return service.Errorf(schema.CodeInvalid, "the scan starts at %q, which is after its end, %q", q.Key, q.End)
	}
	for q.Limit = o.pageRows; ; {
		page, codec, err := db.read(ctx, table, q, o)
		if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			row, err := codec.Decode(entry.Row)
			if err != nil || !yield(Entry{entry.Key, row}, nil) {
				return err
			}
		}
		if q.Key = page.Next; q.Key == "" {
			return nil
		}
	}
}

func (db *DB) read(ctx context.Context, table string, q protocol.Read, o readOptions) (page protocol.Page, codec *schema.Codec, err error) {
	err = db.route(ctx, table, q.Key, func(v *view, tablet *client.Client) (err error) {
		q.Version, codec = v.Version, v.codec
		var answer []byte
		query := q.Append(make([]byte, 0, 24+len(q.Key)+len(q.End)))
		if o.stale {
			answer, err = tablet.Query(ctx, query, client.Stale())
		}
		if !o.stale || passing(err) {
			answer, err = tablet.Query(ctx, query)
		}
		if err == nil {
			page, err = protocol.ParsePage(answer)
		}
		return err
	})
	return page, codec, err
}
