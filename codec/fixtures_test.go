package codec_test

//go:generate flatc --binary --schema -o testdata testdata/unsupported.fbs testdata/defaults.fbs testdata/names.fbs

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/internal/sample"
)

type offset = flatbuffers.UOffsetT

var (
	riches   = codec.MustVerifier(sample.Schema, "sample.Rich")
	commands = codec.MustVerifier(sample.Schema, "sample.Command")
	orders   = codec.MustVerifier(sample.Schema, "sample.Order")
	bids     = codec.MustVerifier(sample.Schema, "sample.Bid")
	nodes    = codec.MustVerifier(sample.Schema, "sample.Node")
)

// build returns the message whose root is the table that root writes.
func build(root func(*flatbuffers.Builder) offset) []byte {
	b := flatbuffers.NewBuilder(0)
	b.Finish(root(b))
	return slices.Clip(b.FinishedBytes())
}

// buildRich is build with the file identifier.
func buildRich(root func(*flatbuffers.Builder) offset) []byte {
	b := flatbuffers.NewBuilder(0)
	sample.FinishRichBuffer(b, root(b))
	return slices.Clip(b.FinishedBytes())
}

func bidAction() *sample.ActionT {
	return &sample.ActionT{Type: sample.ActionBid, Value: &sample.BidT{Lot: 7, Price: 120, Bidder: "ada"}}
}

// richValue sets every field.
func richValue() *sample.RichT {
	tree := &sample.NodeT{Label: "root", Left: &sample.NodeT{Label: "left"}, Right: &sample.NodeT{}}
	return &sample.RichT{
		Flag: true, Small: -2, Count: 3, Ratio: 0.5, Maybe: new(int64(0)), Color: sample.ColorBlue,
		Name:    "rich",
		Box:     &sample.BoxT{Min: &sample.PointT{X: 1, Y: 2}, Max: &sample.PointT{X: 3, Y: 4}},
		Tree:    tree,
		Action:  bidAction(),
		Data:    []byte{1, 2, 3},
		Flags:   []bool{true, false},
		Numbers: []int64{-1, 1 << 40},
		Colors:  []sample.Color{sample.ColorGreen},
		Names:   []string{"a", "", "ccc"},
		Points:  []*sample.PointT{{X: 5, Y: 6}, {X: 7, Y: 8}},
		Tags:    []*sample.TagT{{Name: "x", Weight: 1}, {Name: "y"}},
		Commands: []*sample.CommandT{
			{Id: 1},
			{Id: 2, Action: &sample.ActionT{Type: sample.ActionEmpty, Value: &sample.EmptyT{}}},
			{Id: 3, Action: &sample.ActionT{Type: sample.ActionNode, Value: tree}},
			{Id: 4, Action: &sample.ActionT{Type: sample.ActionAgain, Value: &sample.BidT{Bidder: "bob"}}},
		},
		Empties:  []*sample.EmptyT{{}, {}},
		Children: []*sample.RichT{{Name: "child", Numbers: []int64{9}}},
		Inner:    build((&sample.BidT{Lot: 1}).Pack),
		Last:     255,
	}
}

// readAll verifies buf and, if it passes, calls every getter, which panics if
// the verifier missed something.
func readAll(t testing.TB, buf []byte) (accepted bool) {
	t.Helper()
	rich, err := riches.Read(buf, sample.GetRootAsRich)
	if err != nil {
		if !errors.Is(err, codec.ErrMalformed) {
			t.Fatalf("%v does not wrap ErrMalformed", err)
		}
		return false
	}
	rich.UnPack()

	// The getters that UnPack does not call.
	rich.TagsByKey(new(sample.Tag), "y")
	for i := range rich.DataLength() {
		rich.Data(i)
	}
	var action flatbuffers.Table
	if rich.Action(&action) != (rich.ActionType() != sample.ActionNONE) {
		t.Fatal("accepted half a union")
	}
	return true
}

// wantVerdict checks that err contains want, or is nil if want is empty.
func wantVerdict(t *testing.T, err error, want string) {
	t.Helper()
	switch {
	case want == "" && err != nil:
		t.Fatalf("refused: %v", err)
	case want != "" && (err == nil || !strings.Contains(err.Error(), want)):
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// offsets writes a vector of offsets.
func offsets(b *flatbuffers.Builder, targets []offset) offset {
	b.StartVector(4, len(targets), 4)
	for _, target := range slices.Backward(targets) {
		b.PrependUOffsetT(target)
	}
	return b.EndVector(len(targets))
}

// richWith writes a Rich that has one field.
func richWith(b *flatbuffers.Builder, add func(*flatbuffers.Builder, offset), value offset) offset {
	sample.RichStart(b)
	add(b, value)
	return sample.RichEnd(b)
}

func put32(buf []byte, pos offset, v uint32) { binary.LittleEndian.PutUint32(buf[pos:], v) }
func put16(buf []byte, pos offset, v uint16) { binary.LittleEndian.PutUint16(buf[pos:], v) }
