package cli

import (
	"io"
	"os"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/console"
)

// settings are the flags that node and dev share.
type settings struct {
	config   cluster.Config
	logLevel levelValue
	logJSON  bool
}

func addSettings(flags *pflag.FlagSet) *settings {
	s := &settings{config: cluster.Config{}.WithDefaults(), logLevel: levelValue(zerolog.InfoLevel)}
	config, limits := &s.config, &s.config.Limits
	size := func(value *int64, name, usage string) { flags.Var((*sizeValue)(value), name, usage) }

	flags.SortFlags = false
	flags.Var(&s.logLevel, "log-level", "least level to log: trace, debug, info, warn or error")
	flags.BoolVar(&s.logJSON, "log-json", false, "log JSON lines")
	flags.Var((*command.Duration)(&config.ElectionTimeout), "election-timeout", "least silence from a leader before an election")
	flags.Var((*command.Duration)(&config.MaxClockSkew), "max-clock-skew", "how far a leader's clock may be from the majority's")
	size(&config.SnapshotAfter, "snapshot-after", "log between snapshots, unless the last snapshot was larger")
	flags.StringVar(&config.Archive, "archive", "", "keep the log in this `directory` after compaction, for audit and replay")
	size(&config.MinFreeDisk, "min-free-disk", "free space below which messages are refused (default 512 MiB, or a tenth of a smaller disk)")
	flags.Var((*command.Duration)(&config.HangTimeout), "hang-timeout", "how long a callback may run before it counts as a hang")
	skips := newSkipsValue(&config.Skip)
	config.SkipIn = skips.byGroup
	flags.Var(skips, "skip", "leave out the callbacks at these positions, each N or GROUP:N; give every member the same")
	flags.IntVar(&config.MaxConnections, "max-connections", config.MaxConnections, "most client connections")
	flags.Int64Var(&limits.MaxSessions, "max-sessions", limits.MaxSessions, "most open sessions")
	flags.Var((*command.Duration)(&limits.SessionTimeout), "session-timeout", "how long a client may be silent")
	size(&limits.MaxMessageSize, "max-message-size", "largest message or query")
	size(&limits.MaxReplySize, "max-reply-size", "largest reply")
	size(&limits.MaxOutboxSize, "max-outbox-size", "unacknowledged replies at which a session's messages wait")
	flags.Int64Var(&limits.MaxStreams, "max-streams", limits.MaxStreams, "most event streams of one session")
	size(&limits.MaxStreamLag, "max-stream-lag", "unread events at which a stream is ended")
	flags.Var((*command.Duration)(&limits.KeyRetention), "key-retention", "how long the result for an idempotency key is kept")
	size(&limits.MaxKeyTableSize, "max-key-table-size", "kept results at which new idempotency keys are refused")
	return s
}

// parsed returns the configuration once the flags have been read.
func (s *settings) parsed() cluster.Config {
	var out io.Writer = os.Stderr
	if !s.logJSON {
		out = console.New(out, isatty.IsTerminal(os.Stderr.Fd()))
	}
	config := s.config
	config.Log = new(zerolog.New(out).Level(zerolog.Level(s.logLevel)).With().Timestamp().Logger())
	return config
}
