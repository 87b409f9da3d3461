package tablet

import (
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// obey carries out a message of the coordinator's.
//
// A deposed coordinator may still send, so each message may come again at any later time.
// Phases, layouts, move ids and the stages of a move only rise, which makes a repeat do nothing.
func (t *tablet) obey(op protocol.Op, body []byte) (protocol.Progress, error) {
	if op == protocol.OpImport {
		return t.importChunk(body)
	}
	control, err := protocol.FromJSON[protocol.Control](body)
	if err != nil {
		return protocol.Progress{}, err
	}
	switch control.Action {
	case protocol.Open:
		if t.Phase == blank && t.Move == 0 {
			t.Phase = serving
		}
		t.learn(control.Layout)
	case protocol.Alter:
		t.learn(control.Layout)
	case protocol.Retire:
		t.Phase = retired
	case protocol.Offer, protocol.Expect, protocol.Seal, protocol.Release, protocol.Adopt, protocol.Purge:
		return t.move(control)
	default:
		err = service.Errorf(schema.CodeInvalid, "a tablet has no action %.80q", control.Action)
	}
	return protocol.Progress{}, err
}

// move carries out an action of a move. A move is never called off, so one that is over here has been done.
func (t *tablet) move(control protocol.Control) (progress protocol.Progress, err error) {
	if control.Move < t.Move || control.Move == t.Move && !t.moving() {
		return protocol.Progress{Done: true}, nil
	}
	switch action, begun := control.Action, control.Move == t.Move; {
	case action == protocol.Offer && !begun:
		err = t.offer(control)
	case action == protocol.Expect && !begun:
		err = t.expect(control)
	case !begun:
		err = outOfTurn(control)
	case action == protocol.Offer, action == protocol.Expect:
	case action == protocol.Seal && t.Export.Stage >= offered:
		t.Export.Stage = max(t.Export.Stage, sealed)
	case action == protocol.Release && t.Export.Stage >= sealed:
		t.release()
	case action == protocol.Purge && t.Export.Stage == released:
		return protocol.Progress{Done: t.purge()}, nil
	case action == protocol.Adopt && t.Import.Done:
		t.adopt()
	default:
		err = outOfTurn(control)
	}
	return t.Import.Progress, err
}

func (t *tablet) moving() bool { return t.Export.Stage != idle || t.Import.Active }

func (t *tablet) learn(layout schema.Layout) {
	if layout.Version > t.Layout.Version {
		t.Layout = layout
	}
}

func outOfTurn(control protocol.Control) error {
	return service.Errorf(schema.CodeSuperseded, "the tablet is in no state to %s for move %d", control.Action, control.Move)
}
