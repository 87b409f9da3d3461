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
	"github.com/lockstep/lockstep/internal/faultrun/member"
)

var (
	seeds    = flag.String("seeds", "1-500", "a seed, or FIRST-LAST")
	parallel = flag.Int("parallel", 6, "runs at once")
	storm    = flag.Duration("storm", 4*time.Second, "how long the faults of a run go on")
	only     = flag.String("faults", "", "only these, with commas between: "+strings.Join(faultrun.FaultNames(), ","))
	dir      = flag.String("dir", filepath.Join(os.TempDir(), "faultrun"), "where runs have their files, and failed ones leave them")
	stopAt   = flag.String("stop-at", "", "stop at the first finding of one of these checkers, with commas between")
	mutants  = flag.Bool("mutants", false, "take out one safeguard at a time, and fail unless a checker notices each")
)

func main() {
	member.Main()
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	job := runSeeds
	if *mutants {
		job = runMutants
	}
	err := errors.Join(os.MkdirAll(*dir, 0o700), job(ctx))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "faultrun:", err)
		os.Exit(1)
	}
}

func runSeeds(interrupted context.Context) error {
	first, last, err := parseSeeds(*seeds)
	if err != nil {
		return err
	}
	if *parallel < 1 {
		return errors.New("-parallel must be at least 1")
	}
	options := faultrun.Options{Storm: *storm}
	if options.Dir, err = filepath.Abs(*dir); err != nil {
		return err
	}
	if *only != "" {
		options.Only = strings.Split(*only, ",")
	}
	ctx, stop := context.WithCancel(interrupted)
	defer stop()
	// Starting a member holds one of Go's processors until the child runs, and the proxies must not wait for that.
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + *parallel)
	var summary faultrun.Summary
	faultrun.RunRange(ctx, first, last, *parallel, options, func(result faultrun.Result) {
		summary.Add(result)
		if failure := result.Failure(); failure == nil {
			fmt.Printf("seed %d passed\n", result.Seed)
		} else {
			fmt.Println(failure)
		}
		for _, violation := range result.Violations {
			if ctx.Err() == nil && slices.Contains(strings.Split(*stopAt, ","), violation.Checker) {
				fmt.Printf("stopped at seed %d, %v\n", result.Seed, violation)
				stop()
			}
		}
	})
	if summary.Print(os.Stdout); len(summary.Failed) > 0 {
		return errors.New("some runs failed")
	}
	return interrupted.Err()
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
