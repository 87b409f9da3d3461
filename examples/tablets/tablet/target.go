package tablet

import (
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// importing is a tablet's part as the target of a move. The rows go straight
// into its tree, where no request reaches them until its range covers them.
type importing struct {
	Active bool         `json:"active"`
	Range  schema.Range `json:"range"`
	protocol.Progress
}

// expect begins to take the tablet's first range, or the one just above its own.
func (t *tablet) expect(control protocol.Control) error {
	adjoins := t.Phase == serving && t.Range.End != "" && t.Range.End == control.Range.Start
	if t.moving() || t.Phase != blank && !adjoins {
		return outOfTurn(control)
	}
	t.Move, t.Import = control.Move, importing{Active: true, Range: control.Range}
	t.learn(control.Layout)
	return nil
}

// importChunk takes only the chunk that begins at the cursor, so an old one cannot undo a newer.
func (t *tablet) importChunk(body []byte) (protocol.Progress, error) {
	chunk, err := protocol.ParseChunk(body)
	if err != nil {
		return protocol.Progress{}, err
	}
	if chunk.Move != t.Move || !t.Import.Active {
		return protocol.Progress{}, service.Errorf(schema.CodeSuperseded, "the tablet expects no chunk of move %d", chunk.Move)
	}
	if t.Import.Done || chunk.From != t.Import.Cursor {
		return t.Import.Progress, nil
	}
	for _, entry := range chunk.Entries {
		if !t.Import.Range.Contains(entry.Key) {
			return protocol.Progress{}, service.Errorf(schema.CodeInvalid, "the chunk has a key outside %v", t.Import.Range)
		}
	}
	for _, entry := range chunk.Entries {
		t.set(entry.Key, entry.Slot)
	}
	t.learn(chunk.Layout)
	t.memory.absorb(chunk.Memory)
	t.Import.Progress = protocol.Progress{Cursor: chunk.To, Done: chunk.Last}
	return t.Import.Progress, nil
}

func (t *tablet) adopt() {
	if t.Phase == blank {
		t.Phase, t.Range.Start = serving, t.Import.Range.Start
	}
	t.Range.End, t.Import = t.Import.Range.End, importing{}
}
