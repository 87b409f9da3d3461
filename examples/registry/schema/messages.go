package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/service"
)

// Topics.
const (
	// TopicLists has a [Change] for each key whose list of healthy instances has changed.
	TopicLists = "lists"
	// TopicProbes has a [ProbeOrder] for each HTTP check that begins or ends. It is the leader task's.
	TopicProbes = "probes"
)

// The codes of the service's errors.
const (
	CodeBadRequest = "BAD_REQUEST"
	CodeForbidden  = "FORBIDDEN"
	CodeFull       = "TOO_MANY_INSTANCES"
)

// Invalid returns a [CodeBadRequest] whose message begins with the field's name.
func Invalid(field, format string, args ...any) error {
	return service.Errorf(CodeBadRequest, "%s %s", field, fmt.Sprintf(format, args...))
}

// Command is a message to the service. One field is set, and the reply is a [Receipt].
type Command struct {
	Register   *Registration `json:"register,omitempty"`
	Deregister Slot          `json:"deregister,omitempty"`
	Heartbeat  *Heartbeat    `json:"heartbeat,omitempty"`
	Verdict    *Verdict      `json:"verdict,omitempty"`
}

// Receipt says whether the instance was registered when the command came.
type Receipt struct {
	Known bool `json:"known"`
}

// Heartbeat is the body of PUT /services/check.
type Heartbeat struct {
	ID   string `json:"id"`
	Pass *bool  `json:"pass"`
}

// Verdict is the leader task's word that a probed instance's health has changed.
type Verdict struct {
	Slot Slot `json:"slot"`
	// Generation is that of the [Entry] that was probed.
	Generation uint64 `json:"generation"`
	Pass       bool   `json:"pass"`
	Reason     string `json:"reason,omitempty"`
}

// ProbeOrder gives a slot's new HTTP check, or no entry if it now has none.
type ProbeOrder struct {
	Slot  Slot   `json:"slot"`
	Entry *Entry `json:"entry,omitempty"`
}

// Change is a key's list at one revision of the catalog. It is sent as the text "REVISION KEY LIST",
// so that a member can pass the list on without decoding it.
type Change struct {
	Revision uint64
	Key      Key
	// List is a lookup's answer. An event leaves out a long one.
	List []byte
}

// Bytes is the change as it is sent.
func (c Change) Bytes() []byte { return fmt.Appendf(nil, "%d %s %s", c.Revision, c.Key, c.List) }

// ParseChange reads what [Change.Bytes] wrote. The list is part of data.
func ParseChange(data []byte) (Change, error) {
	number, rest, _ := bytes.Cut(data, []byte(" "))
	key, list, _ := bytes.Cut(rest, []byte(" "))
	revision, err := strconv.ParseUint(string(number), 10, 64)
	return Change{Revision: revision, Key: Key(key), List: list}, err
}

// Query is a question to the service. One field is set.
type Query struct {
	// Lookup gives the key's healthy instances: a list of [Instance].
	Lookup Key `json:"lookup,omitempty"`
	// Latest gives the same, as a [Change].
	Latest Key `json:"latest,omitempty"`
	// Entries gives all the key's instances: a list of [Entry].
	Entries Key `json:"entries,omitempty"`
	// ListsAfter gives the next few keys' lookups, as an object that is empty at the end.
	ListsAfter *Key `json:"listsAfter,omitempty"`
	// ProbesAfter gives the next few HTTP checks, as a list of [Entry] that is empty at the end.
	ProbesAfter *Slot `json:"probesAfter,omitempty"`
	// Summary gives a [Summary] of the keys that contain this text.
	Summary *string `json:"summary,omitempty"`
}

// Health is an instance's state. Only one that is passing is listed.
type Health string

// The states. An instance is starting until its HTTP check's first verdict.
const (
	Starting Health = "starting"
	Passing  Health = "passing"
	Failing  Health = "failing"
)

// Entry is a registration and its health.
type Entry struct {
	*Registration

	Health Health    `json:"health"`
	Since  time.Time `json:"since"`
	// Reason says why it is failing.
	Reason string `json:"reason,omitempty"`
	// Generation changes with the check, so that a verdict on an earlier one does not count.
	Generation uint64 `json:"generation"`
}

// Tally counts the instances of a key.
type Tally struct {
	Key       Key `json:"key"`
	Instances int `json:"instances"`
	Passing   int `json:"passing"`
}

// Summary counts the keys that match and their instances. Services has the first of those keys.
type Summary struct {
	Keys      int     `json:"keys"`
	Instances int     `json:"instances"`
	Passing   int     `json:"passing"`
	Services  []Tally `json:"services"`
}

// Encode returns a value of this package's types as JSON, which cannot fail.
func Encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
