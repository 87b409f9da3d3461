package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// longestRun bounds a cluster's life in the commands that have no finer limit.
const longestRun = 30 * time.Minute

// positive is a flag's value that must be above zero.
type positive[T int | time.Duration] struct {
	value T
	kind  string
	parse func(string) (T, error)
}

func (p *positive[T]) String() string { return fmt.Sprint(p.value) }
func (p *positive[T]) Type() string   { return p.kind }

func (p *positive[T]) Set(text string) (err error) {
	if p.value, err = p.parse(text); err == nil && p.value <= 0 {
		return errors.New("it must be above zero")
	}
	return err
}

func runsFlag(cmd *cobra.Command, runs int, usage string) *int {
	return countFlag(cmd, "runs", runs, usage)
}

func countFlag(cmd *cobra.Command, name string, count int, usage string) *int {
	p := &positive[int]{count, "int", strconv.Atoi}
	cmd.Flags().Var(p, name, usage)
	return &p.value
}

func durationFlag(cmd *cobra.Command, d time.Duration, usage string) *time.Duration {
	p := &positive[time.Duration]{d, "duration", time.ParseDuration}
	cmd.Flags().Var(p, "duration", usage)
	return &p.value
}

func profileFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "cpuprofile", "", "write CPU profiles of Lockstep's nodes and client, for each measured period, into `DIR`")
}
