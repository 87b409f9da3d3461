package protocol

import (
	"encoding/json"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// Action is what the coordinator tells a tablet to do. Each is safe to repeat, at any later time.
type Action string

const (
	// Open makes a new table's first tablet serve every key.
	Open Action = "open"
	// Alter gives a tablet a newer layout.
	Alter Action = "alter"
	// Retire stops a tablet for good.
	Retire Action = "retire"
)

// The actions of a move, in order. Chunks are copied after Expect, and again after Seal.
const (
	// Offer makes the source note which keys of the range change.
	Offer Action = "offer"
	// Expect makes the target take chunks.
	Expect Action = "expect"
	// Seal makes the source refuse writes to the range.
	Seal Action = "seal"
	// Release makes the source refuse reads of it too.
	Release Action = "release"
	// Adopt makes the target serve it.
	Adopt Action = "adopt"
	// Purge deletes some of the source's copy.
	Purge Action = "purge"
)

// Control is a message from the coordinator.
type Control struct {
	Action Action        `json:"action"`
	Move   uint64        `json:"move,omitzero"`
	Range  schema.Range  `json:"range,omitzero"`  // for Offer and Expect
	Layout schema.Layout `json:"layout,omitzero"` // for Open, Alter and Expect
}

// Progress is how far a tablet is with a move.
type Progress struct {
	// Cursor is where the target's next chunk must begin.
	Cursor Cursor `json:"cursor,omitzero"`
	// Done means that the target needs no more chunks, or that the source needs no more purging.
	Done bool `json:"done,omitzero"`
}

// Export asks a move's source for the chunk that begins at From.
type Export struct {
	Move uint64 `json:"move"`
	From Cursor `json:"from"`
}

// StatsTopic gets a tablet's [Stats] soon after they change.
const StatsTopic = "stats"

// Stats is the size of a tablet.
type Stats struct {
	Range schema.Range `json:"range"`
	Rows  int          `json:"rows"`
	Bytes int64        `json:"bytes"`
	// Middle is the key at which to split it. It is empty with fewer than two rows.
	Middle schema.Key `json:"middle,omitzero"`
	// Moving means that the counts include rows that are arriving or have left.
	Moving bool `json:"moving,omitzero"`
}

// Message returns the whole message.
func (c Control) Message() []byte { return append([]byte{byte(OpControl)}, ToJSON(c)...) }

// Message returns the whole query.
func (e Export) Message() []byte { return append([]byte{byte(OpExport)}, ToJSON(e)...) }

// Document is a part of the protocol that is JSON.
type Document interface {
	Control | Progress | Export | Stats | schema.Layout
}

// ToJSON encodes a document.
func ToJSON[D Document](document D) []byte {
	encoded, _ := json.Marshal(document) // none has a field that can fail
	return encoded
}

// FromJSON decodes one.
func FromJSON[D Document](encoded []byte) (document D, err error) {
	if err := json.Unmarshal(encoded, &document); err != nil {
		return document, service.Errorf(schema.CodeInvalid, "the message is malformed: %v", err)
	}
	return document, nil
}
