package machine

import (
	"bytes"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/codec/wire"
)

// keyOverhead is about what a stored result costs beyond its key and payload.
const keyOverhead = 192

// keyTable remembers the results of calls that carried an idempotency key.
// When it is full it refuses new keys: dropping an old one early would let a
// retry apply twice.
type keyTable struct {
	results map[keyID]*keyedResult
	byAge   []*keyedResult // never changed in place, so a snapshot can share it
	size    int64
}

type keyID struct {
	caller Caller
	key    string
}

type keyedResult struct {
	id          keyID
	messageHash uint64
	expires     time.Time
	result      result
}

func (r *keyedResult) size() int64 {
	return int64(len(r.id.caller.Name)+len(r.id.key)+len(r.result.payload)) + keyOverhead
}

func (t *keyTable) add(r *keyedResult) {
	t.results[r.id] = r
	t.byAge = append(t.byAge, r)
	t.size += r.size()
}

func (t *keyTable) expire(now time.Time) {
	for len(t.byAge) > 0 && !t.byAge[0].expires.After(now) {
		delete(t.results, t.byAge[0].id)
		t.size -= t.byAge[0].size()
		t.byAge = t.byAge[1:]
	}
	if len(t.byAge) == 0 {
		t.byAge = nil
	}
}

// deliverOnce passes a message to the service, unless its key has a result.
func (m *Machine) deliverOnce(s *Session, key string, msg []byte) result {
	id, messageHash := keyID{caller: s.Caller, key: key}, xxh3.Hash(msg)
	if first := m.keys.results[id]; first != nil {
		if first.messageHash != messageHash {
			return result{kind: wire.KeyReused}
		}
		return first.result
	}
	if m.keys.size >= m.limits.MaxKeyTableSize {
		return refusal(fmt.Sprintf("the table of idempotency keys has reached its limit of %d bytes: retry when older keys have expired", m.limits.MaxKeyTableSize))
	}
	r := m.deliver(s, msg)
	if r.kind != wire.Refused {
		r.payload = bytes.Clone(r.payload)
		m.keys.add(&keyedResult{id: id, messageHash: messageHash, expires: m.now.Add(m.limits.KeyRetention), result: r})
	}
	return r
}
