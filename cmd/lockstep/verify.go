package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (t *tool) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Compare the members' states at one position",
		Long: "Have every member hash its outputs and its snapshot at one position of the log.\n" +
			"The exit status is 1 if they differ, or if a member could not be compared. No member is fenced for it.",
	}
	t.addGroupFlag(cmd, everyGroup)
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		if names, err := t.scope(ctx, c); err != nil {
			return err
		} else if names != nil {
			return t.verifyGroups(ctx, c, names)
		}
		done := t.working("hashing the members' states")
		answers, err := c.Call(ctx, admin.Verify, rpc.None{})
		if done(); err != nil {
			return err
		}
		verdict := judge(answers)
		return cmp.Or(t.result(answers, func() {
			var rows [][]string
			for _, a := range answers {
				if a.Error != "" {
					rows = append(rows, []string{fmt.Sprint(a.Member), "", a.Outputs, "", "", a.Error})
				} else {
					rows = append(rows, []string{fmt.Sprint(a.Member), fmt.Sprint(a.Position), a.Outputs, a.State, size(int64(a.Size))})
				}
			}
			t.table("ID|POSITION|OUTPUTS|STATE|SIZE|ERROR", rows)
			if verdict == nil {
				t.tell("Every member has the same outputs and the same state.")
			}
		}), verdict)
	})
}

func (t *tool) verifyGroups(ctx context.Context, c *operator.Client, names []string) error {
	done := t.working("hashing the states of " + groups(len(names)))
	outcomes := c.CallGroups(ctx, admin.Verify, rpc.None{}, names)
	done()
	for i, o := range outcomes {
		if o.Result != nil {
			if verdict := judge(*o.Result); verdict != nil {
				outcomes[i].Error = verdict.Error()
			}
		}
	}
	return t.conclude("verifying", outcomes, func(passed []operator.Outcome[[]admin.Verification]) {
		t.say("In %s, every replica has the same outputs and the same state.", groups(len(passed)))
	})
}

// judge is nil only if every member answered, and all alike.
func judge(answers []admin.Verification) error {
	if split := disagreement(answers, func(a admin.Verification) string { return a.Outputs }); split != "" {
		return fmt.Errorf("the replicas differ in their outputs (%s), so the service is not deterministic: see 'lockstep status'", split)
	}
	if split := disagreement(answers, func(a admin.Verification) string { return a.State }); split != "" {
		return fmt.Errorf("the replicas' snapshots differ (%s), though their outputs agree: it may be only the snapshot's encoding, "+
			"such as a map written in its own order, or it may be state that has yet to show in an output", split)
	}
	var silent []uint64
	for _, a := range answers {
		if a.Error != "" {
			silent = append(silent, a.Member)
		}
	}
	if len(silent) > 0 {
		return fmt.Errorf("%s could not be compared; no difference was found among the rest", members(silent))
	}
	return nil
}

// disagreement names the members that share each hash, or is empty if all do. An empty hash is no answer.
func disagreement(answers []admin.Verification, hashOf func(admin.Verification) string) string {
	var hashes []string
	holders := map[string][]uint64{}
	for _, a := range answers {
		if hash := hashOf(a); hash != "" {
			if holders[hash] == nil {
				hashes = append(hashes, hash)
			}
			holders[hash] = append(holders[hash], a.Member)
		}
	}
	if len(hashes) < 2 {
		return ""
	}
	sides := make([]string, len(hashes))
	for i, hash := range hashes {
		sides[i] = members(holders[hash])
	}
	return strings.Join(sides, " against ")
}
