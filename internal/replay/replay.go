package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
)

// Result is how a replay ended.
type Result struct {
	Machine *machine.Machine
	// Index is that of the last entry run.
	Index uint64
	// Start is the position of the state from which it began.
	Start uint64
	// LeftOut counts the callbacks that panicked or were skipped.
	LeftOut uint64
}

// Run replays source up to the entry last. It calls progress, if that is set, after each entry.
func Run(ctx context.Context, source history.Source, last uint64, config rebuild.Config, progress func(Result)) (Result, error) {
	runner, err := rebuild.New(config)
	if err != nil {
		return Result{}, err
	}
	defer runner.Close()
	runner.History = source
	var result Result
	first := true
	err = runner.Play(ctx, last, func() {
		if result.Machine, result.Index, result.LeftOut = runner.Machine, runner.Index, runner.LeftOut; first {
			result.Start, first = runner.Machine.Position(), false
		}
		if progress != nil {
			progress(result)
		}
	})
	if err == nil && !runner.Machine.Started() {
		err = errors.New("the history is empty")
	}
	return result, err
}

// State describes the state at the end by its snapshot's hash. That tells
// whether two binaries differ in a way that no output has shown yet.
func (r Result) State() string {
	hash, _, err := rebuild.HashState(r.Machine.Capture())
	if err != nil {
		return fmt.Sprintf("has no hash (%v)", err)
	}
	return "has the hash " + hash
}

// Mismatch says where the outputs first differ from the recorded hashes, or is nil.
func (r Result) Mismatch() error {
	if audit := r.Machine.Progress().Audit; audit.Disputing {
		return fmt.Errorf("the outputs differ from the recorded ones, first %v", audit.Dispute.Span)
	}
	return nil
}
