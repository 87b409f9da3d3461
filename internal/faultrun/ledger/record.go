package ledger

import (
	"encoding/json"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/timers"
)

// Topic carries every [Record], in order.
const Topic = "ledger"

// Registers is how many there are. Each starts at 0.
const Registers = 4

// Op is what a request asks for, or the callback that made a record.
type Op string

// The operations of a request.
const (
	Swap       Op = "swap"       // puts Value in Register, and returns what was there
	Read       Op = "read"       // returns Register
	Echo       Op = "echo"       // also sends the record to the session's own stream
	Schedule   Op = "schedule"   // sets a timer for After from now
	Reschedule Op = "reschedule" // moves Timer likewise
	Cancel     Op = "cancel"     // cancels Timer
	Watch      Op = "watch"      // does nothing but mark where a stream begins
)

// The records that no request causes.
const (
	Fired     Op = "fired"
	NewLeader Op = "new leader"
	Closed    Op = "closed"
)

// Request is a message or a query. Actor and Number name it.
type Request struct {
	Op       Op            `json:"op"`
	Actor    string        `json:"actor,omitempty"`
	Number   uint64        `json:"number,omitempty"`
	Register int           `json:"register,omitempty"`
	Value    uint64        `json:"value,omitempty"`
	Timer    timers.ID     `json:"timer,omitempty"`
	After    time.Duration `json:"after,omitempty"`
}

// Record is what one callback did, and the reply to a message. The answer to a
// query is one too, with the Index and Digest of the last.
type Record struct {
	Request

	// Index counts from 1, and Digest covers every record up to here.
	Index  uint64 `json:"index"`
	Digest uint64 `json:"digest"`
	// Time and Deadline are in Unix nanoseconds.
	Time     int64 `json:"time"`
	Deadline int64 `json:"deadline,omitempty"`
	// Result is a register's value, a new timer's id, a term, or 1 if a timer was moved or cancelled.
	Result uint64 `json:"result,omitempty"`
	// Reason is why a session ended.
	Reason string `json:"reason,omitempty"`
}

// Encode returns a request or a record as it is sent. Spaces may follow it.
func Encode[T Request | Record](value T) []byte {
	encoded, _ := json.Marshal(value) // these types do not fail
	return encoded
}

// Decode is the inverse of Encode.
func Decode[T Request | Record](encoded []byte) (value T, err error) {
	err = json.Unmarshal(encoded, &value)
	return value, err
}

func (r Record) digestAfter(previous uint64) uint64 { return xxh3.HashSeed(Encode(r), previous) }
