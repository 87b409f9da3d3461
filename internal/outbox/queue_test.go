package outbox_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/internal/seeded"
)

var sizes = rapid.OneOf(rapid.IntRange(0, 100), rapid.IntRange(0, 3000), rapid.IntRange(32760, 32770), rapid.IntRange(0, 100_000))

// Two queues run at once, since they pass chunks to each other through the pool.
func TestQueueHoldsExactlyTheUntrimmedPartOfItsStream(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var queues [2]outbox.Queue
		var streams [2][]byte
		var starts [2]int
		for step := range 60 {
			i := rapid.IntRange(0, 1).Draw(t, "queue")
			q, fresh := &queues[i], bytes.Repeat([]byte{byte(step)}, sizes.Draw(t, "size"))
			switch rapid.IntRange(0, 3).Draw(t, "operation") {
			case 0:
				streams[i] = append(streams[i], fresh...)
				q.Append(fresh)
			case 1:
				streams[i] = wire.AppendRecord(streams[i], wire.Watch, fresh)
				q.AppendRecord(wire.Watch, fresh)
			default:
				offset := max(len(streams[i])+1-len(fresh), 0)
				starts[i] = min(max(starts[i], offset), len(streams[i]))
				q.TrimTo(uint64(offset))
			}
			for i := range queues {
				q, from := &queues[i], rapid.IntRange(starts[i], len(streams[i])).Draw(t, "from")
				part := make([]byte, (len(streams[i])-from)/2)
				q.CopyTo(part, uint64(from))
				if q.Start() != uint64(starts[i]) || !bytes.Equal(q.Bytes(), streams[i][starts[i]:]) || !bytes.HasPrefix(streams[i][from:], part) {
					t.Fatalf("queue %d holds %d to %d, not %d to %d", i, q.Start(), q.End(), starts[i], len(streams[i]))
				}
			}
		}
	})
}

func TestInboxOffersEveryRecordOnceHoweverItIsCutAndHeldUp(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var stream, used []byte
		for i, size := range rapid.SliceOfN(sizes, 1, 20).Draw(t, "records") {
			stream = wire.AppendRecord(stream, wire.Message, bytes.Repeat([]byte{byte(i)}, size))
		}
		var inbox outbox.Inbox
		for arrived := 0; len(used) < len(stream); {
			fresh := bytes.Clone(stream[arrived:min(arrived+sizes.Draw(t, "cut")+1, len(stream))])
			arrived += len(fresh)
			allowed := rapid.IntRange(1, 4).Draw(t, "records before a stall")
			_ = inbox.Consume(fresh, func(data []byte) (n int, err error) {
				for ; allowed > 0; allowed-- {
					_, _, size, _ := wire.NextRecord(data[n:], len(stream))
					if n += size; size == 0 {
						break
					}
				}
				used = append(used, data[:n]...)
				return n, nil
			})
			clear(fresh)
			_, _, waiting, _ := wire.NextRecord(inbox.Held(), len(stream))
			if !bytes.Equal(append(bytes.Clone(used), inbox.Held()...), stream[:arrived]) || inbox.End() != uint64(arrived) || allowed > 0 && waiting > 0 {
				t.Fatalf("%d bytes were used and %d are held, of %d", len(used), len(inbox.Held()), arrived)
			}
		}
	})
}
