package codec_test

import (
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/internal/sample"
)

const unknownAction sample.Action = 99

func TestUnionNeedsBothTypeAndValueOrNeither(t *testing.T) {
	for _, c := range []struct {
		name  string
		typ   sample.Action
		value *sample.ActionT
		want  string
	}{
		{"neither", sample.ActionNONE, nil, ""},
		{"both", sample.ActionBid, bidAction(), ""},
		{"both, from a newer schema", unknownAction, bidAction(), ""},
		{"only a value", sample.ActionNONE, bidAction(), "action: union has a value but no type"},
		{"only a type", sample.ActionBid, nil, "action: union has a type but no value"},
		{"only an unknown type", unknownAction, nil, "action: union has a type but no value"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cmd, err := commands.Read(build(func(b *flatbuffers.Builder) offset {
				value := c.value.Pack(b)
				sample.CommandStart(b)
				sample.CommandAddActionType(b, c.typ)
				sample.CommandAddAction(b, value)
				return sample.CommandEnd(b)
			}), sample.GetRootAsCommand)
			wantVerdict(t, err, c.want)
			cmd.UnPack()
		})
	}
}

func TestValueOfAnUnknownTypeMustStillBeATable(t *testing.T) {
	msg := build((&sample.CommandT{Action: bidAction()}).Pack)
	cmd := sample.GetRootAsCommand(msg, 0)
	cmd.MutateActionType(unknownAction)
	tab := cmd.Table()
	const actionSlot = 8
	put32(msg, tab.Pos+offset(tab.Offset(actionSlot)), 1000)
	wantVerdict(t, commands.Verify(msg), "action: table is outside")
}

func TestRequiredUnionMustHaveAKnownType(t *testing.T) {
	msg := build((&sample.OrderT{Action: bidAction(), Note: "n"}).Pack)
	sample.GetRootAsOrder(msg, 0).MutateActionType(unknownAction)
	wantVerdict(t, orders.Verify(msg), "action: required union has unknown type 99")
}

func TestUnionMayHaveGapsInItsNumbering(t *testing.T) {
	holders := codec.MustVerifier(readSchema(t, "names"), "Holder")
	for typ, want := range map[byte]string{200: "item(Item).text: string is outside", 100: "", 201: ""} {
		wantVerdict(t, holders.Verify(build(func(b *flatbuffers.Builder) offset {
			b.StartObject(1)
			b.PrependUint32Slot(0, 1<<20, 0)
			item := b.EndObject()
			b.StartObject(2)
			b.PrependByteSlot(0, typ, 0)
			b.PrependUOffsetTSlot(1, item, 0)
			return b.EndObject()
		})), want)
	}
}
