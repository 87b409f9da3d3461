package codec_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec/internal/sample"
)

func TestTablesNestAtMost64Deep(t *testing.T) {
	var chain *sample.NodeT
	for range 64 {
		chain = &sample.NodeT{Left: chain}
	}
	wantVerdict(t, nodes.Verify(build(chain.Pack)), "")
	wantVerdict(t, nodes.Verify(build((&sample.NodeT{Left: chain}).Pack)), "nest more than 64 deep")
}

func TestVectorsAndUnionsCountTowardsTheDepth(t *testing.T) {
	chain := &sample.RichT{Action: bidAction()}
	for range 62 {
		chain = &sample.RichT{Children: []*sample.RichT{chain}}
	}
	wantVerdict(t, riches.Verify(buildRich(chain.Pack)), "")
	chain = &sample.RichT{Children: []*sample.RichT{chain}}
	wantVerdict(t, riches.Verify(buildRich(chain.Pack)), "action(Bid): tables nest more than 64 deep")
}

func TestMessagesThatShareNothingAreWithinTheLimits(t *testing.T) {
	const n = 20_000
	for name, value := range map[string]*sample.RichT{
		"empty tables":      {Empties: slices.Repeat([]*sample.EmptyT{{}}, n)},
		"empty wide tables": {Children: slices.Repeat([]*sample.RichT{{Count: 7}}, n)},
		"empty strings":     {Names: make([]string, n)},
		"structs":           {Points: slices.Repeat([]*sample.PointT{{}}, n)},
		"bytes":             {Data: make([]byte, n)},
	} {
		t.Run(name, func(t *testing.T) { wantVerdict(t, riches.Verify(buildRich(value.Pack)), "") })
	}
}

func TestOrdinarySharingIsWithinTheLimits(t *testing.T) {
	wantVerdict(t, riches.Verify(sharedString(10_000, 200)), "")
	wantVerdict(t, riches.Verify(sharedVector(10_000, 0)), "")
}

func TestUnPackAllocatesInProportionOrTheMessageIsRefused(t *testing.T) {
	// The documented bound, doubled for the allocator's size classes.
	const perByte = 2 * (64 + uint64(unsafe.Sizeof(sample.RichT{}))/4)

	for name, grow := range map[string]func(n int) []byte{
		"shared string":       func(n int) []byte { return sharedString(n, n) },
		"shared vector":       func(n int) []byte { return sharedVector(n, n) },
		"overlapping vectors": overlappingVectors,
		"doubling tree":       func(n int) []byte { return doublingTree(min(n, 60)) },
		"shared children":     sharedChildren,
	} {
		t.Run(name, func(t *testing.T) {
			wantVerdict(t, riches.Verify(grow(1)), "")
			wantVerdict(t, riches.Verify(grow(4000)), "out of proportion")
			for n := 1; n < 4000; n += 1 + n/8 {
				msg := grow(n)
				if riches.Verify(msg) != nil {
					continue
				}
				if got, limit := unpackedBytes(msg), perByte*uint64(len(msg)); got > limit {
					t.Fatalf("%d bytes unpack to %d, over %d", len(msg), got, limit)
				}
			}
		})
	}
}

// unpackedBytes takes the least of a few runs, as the counter is the process's.
func unpackedBytes(msg []byte) uint64 {
	var runs [3]uint64
	for i := range runs {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		runtime.KeepAlive(sample.GetRootAsRich(msg, 0).UnPack())
		runtime.ReadMemStats(&after)
		runs[i] = after.TotalAlloc - before.TotalAlloc
	}
	return slices.Min(runs[:])
}

func sharedString(uses, length int) []byte {
	return buildRich(func(b *flatbuffers.Builder) offset {
		name := b.CreateString(strings.Repeat("x", length))
		return richWith(b, sample.RichAddNames, offsets(b, slices.Repeat([]offset{name}, uses)))
	})
}

func sharedVector(uses, length int) []byte {
	return buildRich(func(b *flatbuffers.Builder) offset {
		child := (&sample.RichT{Points: slices.Repeat([]*sample.PointT{{}}, length)}).Pack(b)
		return richWith(b, sample.RichAddChildren, offsets(b, slices.Repeat([]offset{child}, uses)))
	})
}

// overlappingVectors has no two offsets with one target: each vector starts
// inside the one before.
func overlappingVectors(n int) []byte {
	return buildRich(func(b *flatbuffers.Builder) offset {
		children := make([]offset, n)
		for i := range children {
			b.PrependUint32(uint32(4 * i))
			children[i] = b.Offset()
		}
		for i, flags := range children {
			children[i] = richWith(b, sample.RichAddFlags, flags)
		}
		return richWith(b, sample.RichAddChildren, offsets(b, children))
	})
}

func doublingTree(depth int) []byte {
	return buildRich(func(b *flatbuffers.Builder) offset {
		var node offset
		for range depth {
			sample.NodeStart(b)
			sample.NodeAddLeft(b, node)
			sample.NodeAddRight(b, node)
			node = sample.NodeEnd(b)
		}
		return richWith(b, sample.RichAddTree, node)
	})
}

func sharedChildren(fanOut int) []byte {
	return buildRich(func(b *flatbuffers.Builder) offset {
		table := richWith(b, sample.RichAddName, 0)
		for range 2 {
			table = richWith(b, sample.RichAddChildren, offsets(b, slices.Repeat([]offset{table}, fanOut)))
		}
		return table
	})
}
