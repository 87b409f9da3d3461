package main

import (
	"encoding/json"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

const changesTopic = "changes"

// set is the one message. A TTL of zero keeps the key.
type set struct {
	Key   string        `json:"key"`
	Value string        `json:"value"`
	TTL   time.Duration `json:"ttl,omitempty"`
}

// store is the service. Every member has one, and gives it the same callbacks in the same
// order, one at a time. So it needs no lock, and must depend on nothing but their arguments.
type store struct {
	Entries map[string]entry
}

type entry struct {
	Value  string
	Expiry timers.ID // zero if it has none
}

func newStore() service.ClusteredService { return &store{Entries: map[string]entry{}} }

// OnSessionMessage checks first and changes after, since returning an error undoes nothing.
func (s *store) OnSessionMessage(c service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	var request set
	if json.Unmarshal(msg, &request) != nil || request.Key == "" || request.TTL < 0 {
		return nil, service.Errorf("BAD_REQUEST", "send a key, a value and any TTL that is not negative, as JSON")
	}
	c.Timers().Cancel(s.Entries[request.Key].Expiry)
	next := entry{Value: request.Value}
	if request.TTL > 0 {
		next.Expiry = c.Timers().Schedule(c.Time().Add(request.TTL), []byte(request.Key))
	}
	s.Entries[request.Key] = next
	c.Publish(changesTopic, []byte("set "+request.Key))
	return nil, nil
}

func (s *store) OnTimerEvent(c service.Cluster, t timers.Timer) {
	key := string(t.Payload)
	delete(s.Entries, key)
	c.Publish(changesTopic, []byte("expired "+key))
}

// OnQuery reads a key. Queries are not in the log, so they must change nothing.
func (s *store) OnQuery(_ service.View, _ service.Caller, key []byte) ([]byte, error) {
	found, ok := s.Entries[string(key)]
	if !ok {
		return nil, service.Errorf("NOT_FOUND", "there is no key %.100q", key)
	}
	return []byte(found.Value), nil
}

// A snapshot must hold every field, and JSON leaves out those in lower case. Lockstep saves the timers.

func (s *store) OnTakeSnapshot(w *snapshot.Writer) error { return json.NewEncoder(w).Encode(s) }
func (s *store) OnLoadSnapshot(r *snapshot.Reader) error { return json.NewDecoder(r).Decode(s) }
