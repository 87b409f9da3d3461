package machine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
)

const (
	// minSessionTimeout leaves room for a client's keep-alives.
	minSessionTimeout = time.Second

	// maxMessageCeiling bounds MaxMessageSize, and so the frames that a node reads.
	maxMessageCeiling = 64 << 20
	// minBacklogLimit is well above what a client leaves unacknowledged on purpose.
	minBacklogLimit = 1 << 20
)

// Limits are the limits that affect results. Each leader puts its own in the
// log, so replicas agree on them whatever their flags say. cluster.Limits
// documents the fields.
type Limits struct {
	MaxMessageSize  int64
	MaxReplySize    int64
	MaxOutboxSize   int64
	MaxStreamLag    int64
	MaxStreams      int64
	MaxSessions     int64
	SessionTimeout  time.Duration
	KeyRetention    time.Duration
	MaxKeyTableSize int64
}

// WithDefaults fills in the fields that are zero.
func (l Limits) WithDefaults() Limits {
	return Limits{
		MaxMessageSize:  cmp.Or(l.MaxMessageSize, 1<<20),
		MaxReplySize:    cmp.Or(l.MaxReplySize, 16<<20),
		MaxOutboxSize:   cmp.Or(l.MaxOutboxSize, 16<<20),
		MaxStreamLag:    cmp.Or(l.MaxStreamLag, 64<<20),
		MaxStreams:      cmp.Or(l.MaxStreams, 1024),
		MaxSessions:     cmp.Or(l.MaxSessions, 10_000),
		SessionTimeout:  cmp.Or(l.SessionTimeout, 10*time.Second),
		KeyRetention:    cmp.Or(l.KeyRetention, time.Hour),
		MaxKeyTableSize: cmp.Or(l.MaxKeyTableSize, 256<<20),
	}
}

// Check names the first limit that is out of range.
func (l Limits) Check() error {
	const year = 365 * 24 * time.Hour
	return cmp.Or(
		checkRange("the message size limit", l.MaxMessageSize, 1, maxMessageCeiling),
		checkRange("the reply size limit", l.MaxReplySize, 1, wire.MaxRecordSize),
		checkRange("the outbox size limit", l.MaxOutboxSize, minBacklogLimit, 1<<40),
		checkRange("the stream lag limit", l.MaxStreamLag, minBacklogLimit, wire.MaxRecordSize),
		checkRange("the stream limit", l.MaxStreams, 1, 16<<10),
		checkRange("the session limit", l.MaxSessions, 1, 1<<20),
		checkRange("the session timeout", l.SessionTimeout, minSessionTimeout, year),
		checkRange("the key retention", l.KeyRetention, time.Second, year),
		checkRange("the key table size limit", l.MaxKeyTableSize, 1, 1<<40),
	)
}

func checkRange[T ~int64](name string, value, lowest, highest T) error {
	if value < lowest || value > highest {
		return fmt.Errorf("%s of %v is out of range: choose from %v to %v", name, value, lowest, highest)
	}
	return nil
}

// Wire returns the limits as a marker carries them.
func (l Limits) Wire() *fb.LimitsT {
	return &fb.LimitsT{
		MaxMessageSize:  l.MaxMessageSize,
		MaxReplySize:    l.MaxReplySize,
		MaxOutboxSize:   l.MaxOutboxSize,
		MaxStreamLag:    l.MaxStreamLag,
		MaxStreams:      l.MaxStreams,
		MaxSessions:     l.MaxSessions,
		SessionTimeout:  int64(l.SessionTimeout),
		KeyRetention:    int64(l.KeyRetention),
		MaxKeyTableSize: l.MaxKeyTableSize,
	}
}

func limitsFromWire(l *fb.LimitsT) Limits {
	return Limits{
		MaxMessageSize:  l.MaxMessageSize,
		MaxReplySize:    l.MaxReplySize,
		MaxOutboxSize:   l.MaxOutboxSize,
		MaxStreamLag:    l.MaxStreamLag,
		MaxStreams:      l.MaxStreams,
		MaxSessions:     l.MaxSessions,
		SessionTimeout:  time.Duration(l.SessionTimeout),
		KeyRetention:    time.Duration(l.KeyRetention),
		MaxKeyTableSize: l.MaxKeyTableSize,
	}
}

// inSnapshotOrder lists the fields for saving and loading.
func (l *Limits) inSnapshotOrder() []*int64 {
	return []*int64{
		&l.MaxMessageSize, &l.MaxReplySize, &l.MaxOutboxSize, &l.MaxStreamLag, &l.MaxStreams, &l.MaxSessions,
		(*int64)(&l.SessionTimeout), (*int64)(&l.KeyRetention), &l.MaxKeyTableSize,
	}
}
