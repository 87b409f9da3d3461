package outbox

import "github.com/lockstep/lockstep/codec/wire"

// Inbox is the records of a stream that have arrived and not been used: usually
// just the start of one. The zero value is empty, at offset 0.
type Inbox struct {
	held  []byte
	start uint64
}

// NewInbox returns an inbox that owns held, whose first byte has the offset start.
func NewInbox(start uint64, held []byte) Inbox { return Inbox{held: held, start: start} }

// Start is the offset of the first byte not used.
func (in *Inbox) Start() uint64 { return in.start }

// End is the offset of the first byte that has not arrived.
func (in *Inbox) End() uint64 { return in.start + uint64(len(in.held)) }

// Held returns what has not been used. It is read-only, and valid until Consume.
func (in *Inbox) Held() []byte { return in.held }

// Consume takes the stream's next bytes, and offers what it has to use, which
// returns how many it used. Of fresh it copies only what is left over, and what
// completes a record that had been cut.
func (in *Inbox) Consume(fresh []byte, use func([]byte) (int, error)) (err error) {
	buffer := in.held[:0]
	if len(in.held) > 0 {
		bridge := len(fresh)
		if missing := wire.RecordSize(in.held) - len(in.held); missing > 0 {
			bridge = min(missing, len(fresh))
		}
		in.held, fresh = append(in.held, fresh[:bridge]...), fresh[bridge:]
		buffer = in.held[:0]
		in.held, err = in.offer(in.held, use)
	}
	if len(in.held) == 0 && err == nil {
		fresh, err = in.offer(fresh, use)
		in.held = buffer
	}
	if in.held = append(in.held, fresh...); len(in.held) == 0 && cap(in.held) > smallSize {
		in.held = nil
	}
	return err
}

func (in *Inbox) offer(data []byte, use func([]byte) (int, error)) (rest []byte, err error) {
	used, err := use(data)
	in.start += uint64(used)
	return data[used:], err
}
