package outbox_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/internal/seeded"
)

func TestEveryUnacknowledgedResultIsFoundByItsNumber(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var results outbox.Results
		ends, acked := []uint64{0}, uint64(0)
		for range 20 {
			for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 20, 3000, 40_000}), 0, 5).Draw(t, "batch") {
				results.Add(wire.Reply, make([]byte, size))
				ends = append(ends, results.End())
			}
			results.EndBatch()
			acked = rapid.Uint64Range(acked, results.Count()).Draw(t, "acked")
			results.Acknowledge(acked)
			results.Acknowledge(acked / 2)
			for count := acked; count <= results.Count(); count++ {
				if offset, ok := results.OffsetAfter(count); !ok || offset != ends[count] || offset < results.Start() {
					t.Fatalf("%d results end at %d, not %d (%v)", count, ends[count], offset, ok)
				}
			}
			if acked == results.Count() && results.Len() > 0 {
				t.Fatalf("%d bytes are left", results.Len())
			}
		}
	})
}
