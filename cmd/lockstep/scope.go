package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/operator"
)

// The help for --group, by what a command does without it.
const (
	oneGroup   = "the group, if not the default one"
	everyGroup = "only this group, which may be 'default'; without it, every group"
)

func (t *tool) addGroupFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().Var(&t.group, "group", usage)
	_ = cmd.RegisterFlagCompletionFunc("group", func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return t.completeGroup(cmd, nil, typed)
	}) // it fails only for a flag that is not there
}

// scope names every group, or is nil if a command is about one: the one named, or the only one.
func (t *tool) scope(ctx context.Context, c *operator.Client) ([]string, error) {
	if t.group != "" {
		return nil, nil
	}
	cluster, err := c.Status(ctx)
	if names := operator.GroupNames(cluster); len(names) > 1 {
		return names, nil
	}
	return nil, err
}

// tell is say for one group's outcome. It names a group that was chosen, as a variable may have done that.
func (t *tool) tell(format string, args ...any) {
	if t.group != "" {
		format, args = "Group %s: "+format, append([]any{t.group}, args...)
	}
	t.say(format, args...)
}

// conclude prints the outcomes of many groups in a few lines, and fails if any did. report gets those that passed, if any.
func (t *tool) conclude[T any](doing string, outcomes []operator.Outcome[T], report func(passed []operator.Outcome[T])) (err error) {
	passed := t.sift("", outcomes)
	if failed := len(outcomes) - len(passed); failed > 0 {
		err = fmt.Errorf("%s failed in %d of %s", doing, failed, groups(len(outcomes)))
	}
	return cmp.Or(t.result(outcomes, func() {
		if len(passed) > 0 {
			report(passed)
		}
	}), err)
}

// sift notes each cause of failure once, after a prefix, and returns the outcomes that passed.
func (t *tool) sift[T any](prefix string, outcomes []operator.Outcome[T]) (passed []operator.Outcome[T]) {
	var failed []operator.Outcome[T]
	for _, o := range outcomes {
		if o.Error == "" {
			passed = append(passed, o)
		} else {
			failed = append(failed, o)
		}
	}
	for cause, names := range byKey(failed, func(o operator.Outcome[T]) string { return o.Error }) {
		if len(names) == 1 {
			t.note("%sgroup %s: %s", prefix, names[0], cause)
		} else {
			t.note("%sgroups %s: %s", prefix, admin.Few(names), cause)
		}
	}
	return passed
}

// byKey yields each key with its groups, in the order of their first outcomes.
func byKey[T any, K comparable](outcomes []operator.Outcome[T], keyOf func(operator.Outcome[T]) K) iter.Seq2[K, []string] {
	var keys []K
	names := map[K][]string{}
	for _, o := range outcomes {
		key := keyOf(o)
		if names[key] == nil {
			keys = append(keys, key)
		}
		names[key] = append(names[key], o.Group)
	}
	return func(yield func(K, []string) bool) {
		for _, key := range keys {
			if !yield(key, names[key]) {
				return
			}
		}
	}
}
