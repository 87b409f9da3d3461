package faultrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// RunRange runs the seeds from first to last, several at once, until ctx ends.
// It calls done for each run that finishes, one call at a time.
func RunRange(ctx context.Context, first, last uint64, parallel int, options Options, done func(Result)) {
	var mu sync.Mutex
	var runs errgroup.Group
	runs.SetLimit(parallel)
	for seed := first; seed <= last && ctx.Err() == nil; seed++ {
		runs.Go(func() error {
			if result := Run(ctx, seed, options); ctx.Err() == nil {
				mu.Lock()
				defer mu.Unlock()
				done(result)
			}
			return nil
		})
	}
	_ = runs.Wait() // none returns an error
}

// Summary adds up results. The zero value is empty.
type Summary struct {
	// Options are those of the runs.
	Options Options

	Passed int
	Failed []uint64

	struck   map[string]int
	answered int
	reshapes Reshapes
	slowest  Result
}

// Add counts a result.
func (s *Summary) Add(r Result) {
	if r.Failure() == nil {
		s.Passed++
	} else {
		s.Failed = append(s.Failed, r.Seed)
	}
	if s.struck == nil {
		s.struck = map[string]int{}
	}
	for name, count := range r.Struck {
		s.struck[name] += count
	}
	s.reshapes = Reshapes{s.reshapes.Splits + r.Reshapes.Splits, s.reshapes.Merges + r.Reshapes.Merges, s.reshapes.Moves + r.Reshapes.Moves}
	if s.answered += r.Answered; r.Recovery > s.slowest.Recovery {
		s.slowest = r
	}
}

// Print lists each selected fault, with how often it struck, and then the totals.
func (s *Summary) Print(out io.Writer) {
	effects := slices.DeleteFunc(slices.Sorted(maps.Keys(s.struck)), func(name string) bool { return !strings.HasPrefix(name, effectPrefix) })
	selected := slices.DeleteFunc(FaultNames(), func(name string) bool { return len(s.Options.Only) > 0 && !slices.Contains(s.Options.Only, name) })
	for _, name := range slices.Concat(selected, effects) {
		fmt.Fprintf(out, "%8d  %s\n", s.struck[name], name)
	}
	if s.Options.Tablets {
		fmt.Fprintf(out, "the faults met %v\n", s.reshapes)
	}
	fmt.Fprint(out, counted(s.answered, "request was", "requests were"), " answered")
	if s.slowest.Recovery > 0 {
		fmt.Fprintf(out, "; the slowest recovery took %v (seed %d)", s.slowest.Recovery.Round(time.Millisecond), s.slowest.Seed)
	}
	fmt.Fprintf(out, "\n%s passed and %d failed", counted(s.Passed, "run", "runs"), len(s.Failed))
	if len(s.Failed) > 0 {
		fmt.Fprint(out, " ", slices.Sorted(slices.Values(s.Failed)))
	}
	fmt.Fprintln(out)
}

// Failure is nil if every run passed and, with tablets, the runs together put each kind of change to the test.
func (s *Summary) Failure() error {
	switch r := s.reshapes; {
	case len(s.Failed) > 0:
		return errors.New("not every run passed")
	case s.Options.Tablets && min(r.Splits, r.Merges, r.Moves) == 0:
		return fmt.Errorf("the faults met only %v, which shows too little: run more seeds, or a longer storm", r)
	}
	return nil
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
