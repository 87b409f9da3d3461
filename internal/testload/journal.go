package testload

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

const (
	journalTopic = "journal"
	// timerEvery is how many of a sender's messages there are for each that sets a timer.
	timerEvery = 20
)

// line is one change of the journal, as its event, and as the reply to a message.
// The service checks nothing itself: it records what it is given.
type line struct {
	Number   uint64
	Time     int64
	Sender   uint64 // 0 for a timer that fired
	Sequence uint64
	Timer    timers.ID // the one that this line set or fired, if any
	Deadline int64
}

func (l line) encode() (dst []byte) {
	for _, field := range [...]uint64{l.Number, uint64(l.Time), l.Sender, l.Sequence, uint64(l.Timer), uint64(l.Deadline)} {
		dst = binary.LittleEndian.AppendUint64(dst, field)
	}
	return dst
}

func decodeLine(b []byte) line {
	field := func(i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }
	return line{field(0), int64(field(1)), field(2), field(3), timers.ID(field(4)), int64(field(5))}
}

type journal struct {
	Lines, Timers uint64
	Checksum      uint32
}

// NewJournal returns the service. Any query gets its number of lines, its pending
// timers and its checksum, as text.
func NewJournal() service.ClusteredService { return &journal{} }

func (j *journal) record(c service.Cluster, l line) []byte {
	j.Lines++
	l.Number, l.Time = j.Lines, c.Time().UnixNano()
	encoded := l.encode()
	j.Checksum = crc32.Update(j.Checksum, crc32.IEEETable, encoded)
	c.Publish(journalTopic, encoded)
	return encoded
}

func (j *journal) OnSessionMessage(c service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	l := decodeLine(msg)
	if l.Sequence%timerEvery == 0 {
		deadline := c.Time().Add(time.Duration(c.Rand().Int64N(int64(time.Second))))
		l.Timer, l.Deadline = c.Timers().Schedule(deadline, nil), deadline.UnixNano()
		j.Timers++
	}
	return j.record(c, l), nil
}

func (j *journal) OnTimerEvent(c service.Cluster, t timers.Timer) {
	j.Timers--
	j.record(c, line{Timer: t.ID, Deadline: t.Deadline.UnixNano()})
}

func (j *journal) OnQuery(service.View, service.Caller, []byte) ([]byte, error) {
	return fmt.Append(nil, j.Lines, j.Timers, j.Checksum), nil
}

func (j *journal) OnTakeSnapshot(w *snapshot.Writer) error { return j.Freeze()(w) }

func (j *journal) Freeze() func(*snapshot.Writer) error {
	frozen := *j
	return func(w *snapshot.Writer) error { return binary.Write(w, binary.LittleEndian, frozen) }
}

func (j *journal) OnLoadSnapshot(r *snapshot.Reader) error {
	return binary.Read(r, binary.LittleEndian, j)
}
