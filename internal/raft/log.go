package raft

import (
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"

	"github.com/lni/dragonboat/v4/logger"
	"github.com/rs/zerolog"
)

// Dragonboat's logger is global, so its lines go to the last host started.
var logSink atomic.Pointer[zerolog.Logger]

func init() {
	// Importing dragonboat takes over the standard logger, which is the user's.
	log.SetOutput(os.Stderr)
	log.SetFlags(log.LstdFlags)

	routeLogs(zerolog.Nop())
	logger.SetLoggerFactory(func(name string) logger.ILogger { return engineLogger(name) })
}

func routeLogs(to zerolog.Logger) { logSink.Store(&to) }

// engineLogger lowers dragonboat's levels: it warns of every election and
// reconnect, which Lockstep reports in its own words.
type engineLogger string

func (l engineLogger) write(level zerolog.Level, format string, args []any) {
	logSink.Load().WithLevel(level).Str("raft", string(l)).Msgf(format, args...)
}

func (engineLogger) SetLevel(logger.LogLevel)              {}
func (l engineLogger) Debugf(format string, args ...any)   { l.write(zerolog.TraceLevel, format, args) }
func (l engineLogger) Infof(format string, args ...any)    { l.write(zerolog.TraceLevel, format, args) }
func (l engineLogger) Warningf(format string, args ...any) { l.write(zerolog.DebugLevel, format, args) }
func (l engineLogger) Errorf(format string, args ...any)   { l.write(zerolog.DebugLevel, format, args) }

// Panicf must not return: dragonboat relies on that.
func (engineLogger) Panicf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
