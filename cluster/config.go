package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/inject"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
)

// Config describes one member. ID, Dir and Members are required; a zero value
// elsewhere means the default.
type Config struct {
	// ID is this member's name in Members, from 1 up.
	ID uint64
	// Dir is its data directory: missing or empty at first, and its own after that.
	Dir string
	// Members gives each member's HOST:PORT, as members and clients reach it.
	// A new cluster is founded by exactly these. After that it keeps its own list,
	// and this need only have the member itself, and says where else to look for others.
	Members map[uint64]string

	// Listen is the address to listen on, if it differs from Members[ID].
	Listen string
	// TLS is the path of this member's certificate, as "lockstep certs" made it.
	// It is read again when it changes.
	TLS string
	// Insecure allows listening beyond loopback without TLS, where anyone who can reach the
	// port can read and change everything.
	Insecure bool
	// MaxConnections limits client connections. Default: 10,000, or half the
	// process's limit on open files if that is less.
	MaxConnections int
	// ElectionTimeout is the least silence from a leader before an election.
	// It must exceed the worst stall of the disks and the network. Default: 300 ms.
	ElectionTimeout time.Duration
	// MaxClockSkew is how far a leader's clock may be from the majority's. Default: 2 s.
	MaxClockSkew time.Duration
	// SnapshotAfter is how many bytes of log lie between snapshots, unless the
	// last snapshot was larger. Past eight, groups share what eight would have. Default: 64 MiB.
	SnapshotAfter int64
	// Archive, if set, is a directory that gets the log before compaction removes it.
	Archive string
	// MinFreeDisk is how many bytes must stay free, beyond room for a snapshot, for
	// messages to be taken. Default: 512 MiB, or a tenth of a smaller file system.
	MinFreeDisk int64
	// HangTimeout is how long one callback may run before the node names it and
	// stops leading. Default: 5 s.
	HangTimeout time.Duration
	// Skip lists positions whose callbacks are left out, to get past one that
	// crashes or hangs. Every member needs the same list.
	Skip []uint64
	// SkipIn is Skip for other groups than the default one, by name. For as long as a
	// position stays listed it applies only to the first group that this member knew by that name.
	SkipIn map[string][]uint64
	// Limits apply while this member leads.
	Limits Limits
	// Log gets the node's and the service's lines. Default: standard error, from info up.
	Log *zerolog.Logger

	clock func() time.Time // tests set it
}

// Limits are the limits that affect results. A leader writes its own into the
// log, so all replicas apply the same ones. Sizes are in bytes.
type Limits struct {
	// MaxMessageSize limits a message or a query. Default: 1 MiB.
	MaxMessageSize int64
	// MaxReplySize limits a reply. Default: 16 MiB.
	MaxReplySize int64
	// MaxOutboxSize is how much of its replies a session may leave unacknowledged
	// before its messages wait. Default: 16 MiB.
	MaxOutboxSize int64
	// MaxStreamLag is how far a stream may fall behind a topic before it is
	// ended. Each event counts 48 bytes more than its size. Default: 64 MiB.
	MaxStreamLag int64
	// MaxStreams limits one session's streams. Default: 1,024.
	MaxStreams int64
	// MaxSessions limits open sessions. Default: 10,000.
	MaxSessions int64
	// SessionTimeout is how long a client may be silent, unless it or the
	// service says otherwise. Default: 10 s.
	SessionTimeout time.Duration
	// KeyRetention is how long the result for an idempotency key is kept. Default: 1 h.
	KeyRetention time.Duration
	// MaxKeyTableSize limits those results in all. Past it new keys are refused. Default: 256 MiB.
	MaxKeyTableSize int64
}

// WithDefaults returns the configuration with its defaults filled in.
func (c Config) WithDefaults() Config {
	c.MaxConnections = cmp.Or(c.MaxConnections, min(10_000, openFileLimit()/2))
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, 300*time.Millisecond)
	c.MaxClockSkew = cmp.Or(c.MaxClockSkew, 2*time.Second)
	c.HangTimeout = cmp.Or(c.HangTimeout, 5*time.Second)
	c.SnapshotAfter = cmp.Or(c.SnapshotAfter, 64<<20)
	c.Limits = Limits(machine.Limits(c.Limits).WithDefaults())
	if c.Log == nil {
		c.Log = new(zerolog.New(os.Stderr).Level(zerolog.InfoLevel).With().Timestamp().Logger())
	}
	if c.clock == nil {
		c.clock = inject.Clock
	}
	return c
}

// Validate returns the first fault that Start would find in the configuration itself.
func (c Config) Validate() error {
	_, err := c.checked()
	return err
}

// checked returns the configuration in its plain form, or its first fault.
func (c Config) checked() (_ Config, err error) {
	c = c.WithDefaults()
	if c.Members, err = cleanMembers(c.Members); err != nil {
		return c, err
	}
	switch {
	case c.Members[c.ID] == "":
		return c, fmt.Errorf("the id %d is not in the member list: use one of %v", c.ID, c.memberIDs())
	case c.Dir == "":
		return c, errors.New("no data directory is given: name one for this member alone")
	case c.MaxConnections < 1:
		return c, fmt.Errorf("the connection limit of %d is out of range: choose at least 1", c.MaxConnections)
	case c.ElectionTimeout < raft.MinElectionTimeout || c.ElectionTimeout > 30*time.Second:
		return c, fmt.Errorf("the election timeout of %v is out of range: choose from %v to 30s", c.ElectionTimeout, raft.MinElectionTimeout)
	case c.MaxClockSkew < time.Second:
		return c, fmt.Errorf("the clock skew limit of %v is out of range: choose at least 1s", c.MaxClockSkew)
	case c.HangTimeout < 100*time.Millisecond:
		return c, fmt.Errorf("the hang timeout of %v is out of range: choose at least 100ms", c.HangTimeout)
	case c.MinFreeDisk < 0 || c.MinFreeDisk > 1<<50:
		return c, fmt.Errorf("a disk reserve of %d bytes is out of range: choose from 1 byte to 1 PiB", c.MinFreeDisk)
	case len(c.Members) > membership.MaxMembers:
		return c, fmt.Errorf("%d members are past the limit of %d", len(c.Members), membership.MaxMembers)
	case c.SnapshotAfter < 4<<10 || c.SnapshotAfter > 1<<40:
		return c, fmt.Errorf("a snapshot after every %d bytes is out of range: choose from 4 KiB to 1 TiB", c.SnapshotAfter)
	}
	if c.Skip, c.SkipIn, err = cleanSkips(c.Skip, c.SkipIn); err != nil {
		return c, err
	}
	if c.Listen, err = conn.CleanAddress(cmp.Or(c.Listen, c.Members[c.ID])); err != nil {
		return c, err
	}
	return c, machine.Limits(c.Limits).Check()
}

func (c Config) memberIDs() []uint64 { return slices.Sorted(maps.Keys(c.Members)) }

func cleanMembers(members map[uint64]string) (map[uint64]string, error) {
	if len(members) == 0 {
		return nil, errors.New("the member list is empty: give each member's id and HOST:PORT")
	}
	cleaned, owners := map[uint64]string{}, map[string]uint64{}
	for _, id := range slices.Sorted(maps.Keys(members)) {
		address, err := conn.CleanReachable(members[id])
		switch {
		case err != nil:
			return nil, fmt.Errorf("member %d: %w", id, err)
		case id == 0:
			return nil, errors.New("a member has the id 0: number members from 1")
		case owners[address] != 0:
			return nil, fmt.Errorf("members %d and %d have the same address, %s: give each its own", owners[address], id, address)
		}
		cleaned[id], owners[address] = address, id
	}
	return cleaned, nil
}
