package outbox_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/internal/seeded"
)

// Two queues run at once, since they pass buffers to each other through the pool.
func TestQueueHoldsExactlyTheUntrimmedPartOfItsStream(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var queues [2]outbox.Queue
		var streams [2][]byte
		var starts [2]int
		for step := range 60 {
			i := rapid.IntRange(0, 1).Draw(t, "queue")
			q, fresh := &queues[i], bytes.Repeat([]byte{byte(step)}, rapid.IntRange(0, 9000).Draw(t, "size"))
			switch rapid.IntRange(0, 2).Draw(t, "operation") {
			case 0:
				streams[i] = append(streams[i], fresh...)
				q.Append(fresh)
			case 1:
				offset := rapid.IntRange(0, len(streams[i])+1).Draw(t, "offset")
				starts[i] = min(max(starts[i], offset), len(streams[i]))
				q.TrimTo(uint64(offset))
			default:
				streams[i] = append(streams[i], fresh...)
				_ = q.Consume(fresh, func(held []byte) (int, error) {
					if !bytes.Equal(held, streams[i][starts[i]:]) {
						t.Fatal("Consume offered the wrong bytes")
					}
					used := len(held) - rapid.IntRange(0, len(held)).Draw(t, "left")
					starts[i] += used
					return used, nil
				})
			}
			for i := range queues {
				if q := &queues[i]; q.Start() != uint64(starts[i]) || !bytes.Equal(q.Bytes(), streams[i][starts[i]:]) {
					t.Fatalf("queue %d holds %d to %d, not %d to %d", i, q.Start(), q.End(), starts[i], len(streams[i]))
				}
			}
		}
	})
}
