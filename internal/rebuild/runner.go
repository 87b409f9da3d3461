// Package rebuild runs a machine through a log, and makes it anew when it cannot
// be trusted: a fresh service, a stored state, and the log after that with named
// positions left out. That undoes a panic, gets past a crash, and heals divergence.
package rebuild

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

// maxRaces bounds how often a rebuild starts over because a snapshot overtook it.
const maxRaces = 5

// Config is what a [Runner] needs.
type Config struct {
	NewService func() service.ClusteredService
	// Group is the name by which advice refers to the group.
	Group string
	Log   zerolog.Logger
	// Controls are given to each machine. Skip may be in any order.
	Controls machine.Controls
	// ScratchDir is for files that have no name. Empty means the system's.
	ScratchDir string
}

// Runner owns a machine, and replaces it as needed. After an error other than
// [machine.Unrepeatable] the machine must not be used. It is not safe for concurrent use.
type Runner struct {
	// Machine reflects the log up to Index, and perhaps further.
	Machine *machine.Machine
	Index   uint64
	// History must be set before the first entry.
	History history.Source
	// LeftOut counts the callbacks that Apply has undone or skipped.
	LeftOut uint64

	config Config
	given  []uint64 // the part of the skip list that does not come from panics
	// nearer is a state later than History's, which spares the next rebuild most of the log.
	nearer *Scratch
	// The cost of a rebuild, in bytes: of the last state loaded, and of the log before it.
	stateSize, stateAt uint64
}

// New returns a runner with an empty machine.
func New(config Config) (*Runner, error) {
	config.Controls.Skip = slices.Sorted(slices.Values(config.Controls.Skip))
	if config.Controls.Running == nil {
		config.Controls.Running = new(uint64)
	}
	r := &Runner{config: config, given: slices.Clone(config.Controls.Skip)}
	return r, r.Load(0, nil)
}

// Load replaces the machine with a stored state, or with an empty one if that is nil.
func (r *Runner) Load(index uint64, state io.Reader) (err error) {
	var m *machine.Machine
	var size Counter
	if state == nil {
		m, err = machine.New(r.config.NewService(), r.config.Log)
	} else {
		m, err = machine.Load(r.config.NewService(), r.config.Log, io.TeeReader(state, &size))
	}
	if err == nil {
		r.Machine, r.Index, r.stateSize, r.stateAt = m, index, uint64(size), m.Progress().LogBytes
	}
	return err
}

// StateSize is that of the last state loaded, in bytes.
func (r *Runner) StateSize() uint64 { return r.stateSize }

// Apply runs the next entry. A callback that panics is undone. replaying silences the service.
func (r *Runner) Apply(index uint64, entry []byte, replaying bool) (accepted bool, err error) {
	before := r.Machine.Position()
	accepted, err = r.apply(entry, replaying)
	_, panicked := errors.AsType[*machine.Panic](err)
	if panicked {
		started := time.Now()
		accepted, err = r.undo(index, entry, err)
		r.config.Log.Info().Stringer("took", time.Since(started)).Msg("rebuilt the service without the callback")
	}
	if err != nil {
		return false, fmt.Errorf("cannot apply log entry %d: %w", index, err)
	}
	r.Index = max(r.Index, index)
	from, _ := slices.BinarySearch(r.config.Controls.Skip, before+1)
	to, _ := slices.BinarySearch(r.config.Controls.Skip, r.Machine.Position()+1)
	for ; from < to; from++ {
		if r.LeftOut++; !panicked {
			r.config.Log.Warn().Msgf("left out the callback at position %d, as --skip says", r.config.Controls.Skip[from])
		}
	}
	return accepted, nil
}

func (r *Runner) apply(entry []byte, replaying bool) (accepted bool, err error) {
	r.Machine.Controls = r.config.Controls
	r.Machine.Replaying = replaying
	accepted, err = r.Machine.Apply(entry)
	r.Machine.Replaying = false
	return accepted, err
}

// undo rebuilds up to the entry before, and runs this one again, until it has no panic left.
func (r *Runner) undo(index uint64, entry []byte, err error) (accepted bool, _ error) {
	for r.leaveOut(err) {
		spoilt := r.Machine
		if err = r.Rebuild(index - 1); err == nil {
			err = r.Machine.Succeed(spoilt)
		}
		if err != nil {
			return false, fmt.Errorf("cannot undo a panic: %w", err)
		}
		r.keepNearer()
		accepted, err = r.apply(entry, true)
	}
	return accepted, err
}

// leaveOut reports whether err is a panic, and if so sees that its callback does not run again.
func (r *Runner) leaveOut(err error) bool {
	p, panicked := errors.AsType[*machine.Panic](err)
	if panicked {
		r.config.Log.Error().Str("callback", p.Callback).Uint64("position", p.Position).Bytes("stack", p.Stack).
			Msgf("the service panicked, and the callback is being undone: %s", p.Value)
		i, _ := slices.BinarySearch(r.config.Controls.Skip, p.Position)
		r.config.Controls.Skip = slices.Insert(r.config.Controls.Skip, i, p.Position)
	}
	return panicked
}

// Rebuild makes the machine anew, up to the entry last.
func (r *Runner) Rebuild(last uint64) error {
	for races := 0; ; {
		err := r.loadBase()
		if err == nil {
			err = r.replay(last)
		}
		if errors.Is(err, history.ErrGone) && races < maxRaces {
			races++
		} else if !r.leaveOut(err) {
			return err
		}
	}
}

// CatchUp runs the stored entries that the machine has missed, up to last.
func (r *Runner) CatchUp(last uint64) error {
	err := r.replay(last)
	if r.leaveOut(err) || errors.Is(err, history.ErrGone) {
		return r.Rebuild(last)
	}
	return err
}

func (r *Runner) loadBase() error {
	index, state, err := r.History.Base()
	if err != nil {
		return err
	}
	if state != nil {
		defer func() { _ = state.Close() }()
	}
	if r.nearer != nil && r.nearer.Index >= index {
		return r.Load(r.nearer.Index, r.nearer.Reader())
	}
	return r.Load(index, state)
}

func (r *Runner) replay(last uint64) error {
	for entry, err := range r.History.Entries(r.Index, last) {
		if err == nil {
			_, err = r.apply(entry.Data, true)
		}
		if err != nil {
			return err
		}
		r.Index = entry.Index
	}
	return nil
}

// keepNearer saves the state if that costs less than the replay just did, since
// one panic is often followed by more. Failing to costs only time.
func (r *Runner) keepNearer() {
	if r.Machine.Progress().LogBytes-r.stateAt > r.stateSize {
		if saved, err := NewScratch(r.config.ScratchDir, r.Index, r.Machine.Capture().Write); err == nil {
			r.setNearer(saved)
		}
	}
}

func (r *Runner) setNearer(state *Scratch) {
	if r.nearer != nil {
		r.nearer.Close()
	}
	r.nearer = state
}

// Adopt replaces the machine with another replica's state, which it then owns.
func (r *Runner) Adopt(state *Scratch, last uint64) error {
	r.ForgetPanics()
	r.setNearer(state)
	return r.Rebuild(last)
}

// ForgetPanics goes with a state from another replica, in whose history the same
// positions may be other callbacks.
func (r *Runner) ForgetPanics() { r.config.Controls.Skip = slices.Clone(r.given) }

// Stored says that History now has a state of this machine's at index or later.
func (r *Runner) Stored(index uint64) {
	if r.nearer != nil && r.nearer.Index <= index {
		r.setNearer(nil)
	}
}

// Close frees the scratch file.
func (r *Runner) Close() { r.setNearer(nil) }

// HashState writes a snapshot to nowhere, and returns its hash and size.
func HashState(capture *machine.Capture) (hash string, size uint64, err error) {
	hasher, written := xxh3.New(), new(Counter)
	if err := capture.Write(io.MultiWriter(hasher, written)); err != nil {
		return "", 0, err
	}
	return fmt.Sprintf("%016x", hasher.Sum64()), uint64(*written), nil
}

// Counter counts the bytes written to it.
type Counter uint64

func (c *Counter) Write(p []byte) (int, error) {
	*c += Counter(len(p))
	return len(p), nil
}
