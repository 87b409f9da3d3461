package codec_test

import (
	"bytes"
	"iter"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/internal/sample"
)

// damaged yields every truncation and every single-bit flip of buf.
func damaged(buf []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		buf := bytes.Clone(buf)
		for i := range buf {
			if !yield(buf[:i]) {
				return
			}
			for bit := range 8 {
				buf[i] ^= 1 << bit
				if !yield(buf) {
					return
				}
				buf[i] ^= 1 << bit
			}
		}
	}
}

func TestEveryFlipAndTruncationIsRefusedOrReadable(t *testing.T) {
	var accepted, refused int
	for msg := range damaged(buildRich(richValue().Pack)) {
		if readAll(t, msg) {
			accepted++
		} else {
			refused++
		}
	}
	if accepted == 0 || refused == 0 {
		t.Errorf("accepted %d and refused %d; want some of each", accepted, refused)
	}
}

// Small words make offsets that stay inside the message and confuse its types.
func TestRewiredMessageIsRefusedOrReadable(t *testing.T) {
	original := buildRich(richValue().Pack)
	rapid.Check(t, func(rt *rapid.T) {
		msg := bytes.Clone(original)
		for range rapid.IntRange(1, 4).Draw(rt, "writes") {
			pos := 2 * rapid.IntRange(0, len(msg)/2-1).Draw(rt, "word")
			put16(msg, offset(pos), rapid.Uint16Max(uint16(len(msg))).Draw(rt, "value"))
		}
		readAll(t, msg)
	})
}

// useSchema panics if a bad schema can break NewVerifier, or the verifier it returns.
func useSchema(schema []byte, table string, msg []byte) {
	if v, err := codec.NewVerifier(schema, table); err == nil {
		_ = v.Verify(msg)
	}
}

func TestEveryFlipAndTruncationOfASchemaIsRefusedOrUsable(*testing.T) {
	msg := buildRich(richValue().Pack)
	for schema := range damaged(sample.Schema) {
		useSchema(schema, "Rich", msg)
	}
}

func FuzzVerify(f *testing.F) {
	f.Add(buildRich(richValue().Pack))
	f.Add(buildRich(new(sample.RichT).Pack))
	f.Add(doublingTree(4))
	f.Add(overlappingVectors(4))
	f.Fuzz(func(t *testing.T, msg []byte) { readAll(t, msg) })
}

func FuzzNewVerifier(f *testing.F) {
	f.Add(sample.Schema, "Rich", buildRich(richValue().Pack))
	f.Add(readSchema(f, "names"), "Holder", build((&sample.OrderT{Action: bidAction()}).Pack))
	f.Add(readSchema(f, "unsupported"), "Array", []byte{})
	f.Fuzz(func(_ *testing.T, schema []byte, table string, msg []byte) { useSchema(schema, table, msg) })
}
