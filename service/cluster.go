package service

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/sealed"
	"github.com/lockstep/lockstep/timers"
)

// View is what any callback may read. Use it only during the callback.
type View interface {
	// Time is the leader's clock when it sequenced the current entry, in UTC.
	// It never goes back. Messages in one entry share it.
	Time() time.Time
	// Position rises with every log callback. A query sees that of the last one.
	Position() uint64
	// Version is the service's active version. See [Versioned].
	Version() uint32
	// ClusterID is fixed when the cluster is founded.
	ClusterID() string
	// Log is the node's logger. It is silent while a restarted node replays.
	Log() *zerolog.Logger

	sealed.Interface
}

// Cluster is what a log callback may read and do. Use it only during the callback.
type Cluster interface {
	View

	// Timers schedules calls of OnTimerEvent.
	Timers() timers.Scheduler
	// Rand is a generator seeded through the log. It is not for secrets.
	Rand() *rand.Rand
	// NextID returns 1, 2, 3 and so on, over the cluster's whole life.
	NextID() uint64
	// Session returns the open session with this id.
	Session(id SessionID) (Session, bool)
	// Sessions yields the open sessions in id order.
	Sessions() iter.Seq[Session]
	// Publish sends event to everyone who watches or is subscribed to topic.
	Publish(topic string, event []byte)
}
