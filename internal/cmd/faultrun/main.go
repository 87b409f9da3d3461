// Command faultrun runs clusters under seeded faults. See docs/fault-testing.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/member"
)

var (
	seeds    = flag.String("seeds", "1-500", "a seed, or FIRST-LAST")
	parallel = flag.Int("parallel", 6, "runs at once")
	storm    = flag.Duration("storm", 4*time.Second, "how long the faults of a run go on")
	only     = flag.String("faults", "", "only these, with commas between: "+strings.Join(faultrun.FaultNames(), ","))
	dir      = flag.String("dir", filepath.Join(os.TempDir(), "faultrun"), "where runs have their files, and failed ones leave them")
	stopAt   = flag.String("stop-at", "", "stop at the first finding of one of these checkers, with commas between: "+strings.Join(check.Names(), ","))
	tablets  = flag.Bool("tablets", false, "run the tablet store, whose tablets split, merge and move, in place of the ledger")
	mutants  = flag.Bool("mutants", false, "take out one safeguard at a time, and fail unless a checker notices each")
)

func main() {
	member.Main()
	flag.Parse()
	in, err := checkInput(flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "faultrun:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if *mutants {
		err = runMutants(ctx)
	} else {
		err = runSeeds(ctx, in)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted: unfinished runs are not counted")
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "faultrun:", err)
		os.Exit(1)
	}
}

// input is what the flags ask for.
type input struct {
	first, last uint64
	options     faultrun.Options
	stopAt      []string
}

// checkInput makes the directory only if all else is right.
func checkInput(args []string) (in input, err error) {
	switch {
	case len(args) > 0:
		return in, fmt.Errorf("unexpected argument %q: there are only flags, and names with spaces need quotes", args[0])
	case *parallel < 1:
		return in, errors.New("-parallel must be at least 1")
	case *storm <= 0:
		return in, errors.New("-storm must be longer than 0")
	}
	in.options.Storm, in.options.Tablets = *storm, *tablets
	if in.first, in.last, err = parseSeeds(*seeds); err != nil {
		return in, err
	}
	if in.options.Only, err = parseNames(*only, "fault", faultrun.FaultNames()); err != nil {
		return in, fmt.Errorf("-faults: %w", err)
	}
	if in.stopAt, err = parseNames(*stopAt, "checker", check.Names()); err != nil {
		return in, fmt.Errorf("-stop-at: %w", err)
	}
	if in.options.Dir, err = usableDir(*dir); err != nil {
		return in, fmt.Errorf("-dir %q is not a directory that runs can use: %w", *dir, err)
	}
	return in, nil
}

func usableDir(path string) (string, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	probe, err := os.MkdirTemp(path, "probe-")
	if err == nil {
		err = os.Remove(probe)
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// parseNames keeps order and repeats, since a seed's plan depends on them.
func parseNames(list, kind string, known []string) (names []string, err error) {
	if list == "" {
		return nil, nil
	}
	for given := range strings.SplitSeq(list, ",") {
		given = strings.TrimSpace(given)
		name := strings.ToLower(given)
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no %s %q: choose from %s", kind, given, strings.Join(known, ", "))
		}
		names = append(names, name)
	}
	return names, nil
}

func runSeeds(interrupted context.Context, in input) error {
	ctx, stop := context.WithCancel(interrupted)
	defer stop()
	// Starting a member holds one of Go's processors until the child runs, and the proxies must not wait for that.
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + *parallel)
	summary := faultrun.Summary{Options: in.options}
	faultrun.RunRange(ctx, in.first, in.last, *parallel, in.options, func(result faultrun.Result) {
		summary.Add(result)
		if failure := result.Failure(); failure != nil {
			fmt.Println(failure)
		} else if *tablets {
			fmt.Printf("seed %d passed, with %v\n", result.Seed, result.Reshapes)
		} else {
			fmt.Printf("seed %d passed\n", result.Seed)
		}
		for _, violation := range result.Violations {
			if ctx.Err() == nil && slices.Contains(in.stopAt, violation.Checker) {
				fmt.Printf("stopped at seed %d, %v\n", result.Seed, violation)
				stop()
			}
		}
	})
	summary.Print(os.Stdout)
	return summary.Failure()
}

func parseSeeds(text string) (first, last uint64, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 63)
	last, lastErr := strconv.ParseUint(to, 10, 63)
	if firstErr != nil || lastErr != nil || first > last {
		return 0, 0, fmt.Errorf("%q is not a seed or a range such as 1-500", text)
	}
	return first, last, nil
}
