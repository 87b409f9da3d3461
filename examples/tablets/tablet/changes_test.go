package tablet

import (
	"testing"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

func TestAStalledMoveStopsWritesToItsRangeAtTheLimit(t *testing.T) {
	source := &tablet{Export: exporting{Stage: offered, Range: schema.Range{Start: "m"}}}
	for number := range uint64(maxChanges - 1) {
		source.changes.keys.Load(number+1, "")
	}
	moving, staying := &protocol.Write{Key: "x"}, &protocol.Write{Key: "a"}
	if err := source.checkWrite(moving); err != nil {
		t.Fatal(err)
	}
	source.apply(moving)
	if err := source.checkWrite(moving); service.CodeOf(err) != protocol.CodeMoving || source.checkWrite(staying) != nil {
		t.Fatalf("got %v and %v", err, source.checkWrite(staying))
	}
}
