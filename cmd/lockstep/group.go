package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (t *tool) groupCommand() *cobra.Command {
	parent := &cobra.Command{
		Use:   "group",
		Short: "List, create, move or drop groups",
		Long: "See and change the groups beyond the default one. Each command waits until its change is complete.\n" +
			"The cluster carries on with the change if the command is interrupted, and the command is safe to repeat.",
	}
	var spec manage.GroupSpec
	create := t.placeCommand(&cobra.Command{Use: "create NAME", Short: "Start a group with a fresh service, on three members by default"}, manage.CreateGroup, &spec)
	create.Flags().Var((*command.Name)(&spec.Kind), "kind", "its service, if not the main one")
	create.ValidArgsFunction = cobra.NoFileCompletions
	move := t.placeCommand(&cobra.Command{Use: "move NAME", Short: "Give a group other members, or another number of them, while it runs"}, manage.PlaceGroup, &spec)
	parent.AddCommand(t.listCommand(), create, move, t.dropCommand())
	return parent
}

func (t *tool) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show each group's leader, members and state"}
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		cluster, err := c.Status(ctx)
		if err != nil {
			return err
		} else if cluster.ClusterID == "" {
			return fmt.Errorf("member %d has yet to found or join a cluster, so it knows of no groups", cluster.Answering)
		}
		return t.result(append([]admin.Group{}, cluster.Groups...), func() {
			if len(cluster.Groups) == 0 {
				t.say("There is only the default group.")
				return
			}
			var rows [][]string
			for _, group := range cluster.Groups {
				rows = append(rows, groupRow(group))
			}
			t.table("NAME|KIND|LEADER|VOTERS|WANTED|POSITION|LAG|VERSION|STATE", rows)
		})
	})
}

func groupRow(g admin.Group) []string {
	var leader, position, lag, version string
	if g.Leader != 0 {
		leader = fmt.Sprint(g.Leader)
	}
	if g.Version != 0 { // some replica has answered
		position, lag, version = fmt.Sprint(g.Position), fmt.Sprint(g.Lag), fmt.Sprint(g.Version)
	}
	wanted, state := fmt.Sprint("any ", g.Replicas), string(g.State)
	if g.Pinned {
		wanted = idList(g.Wanted)
	}
	if g.Reason != "" {
		state += ": " + g.Reason
	}
	return []string{g.Name, g.Kind, leader, idList(g.Voters), wanted, position, lag, version, state}
}

// placed is the result of creating or moving a group.
type placed struct {
	Complete bool         `json:"complete"`
	Group    manage.Group `json:"group"`
}

func (t *tool) placeCommand(cmd *cobra.Command, method rpc.Method[manage.GroupSpec, rpc.None], spec *manage.GroupSpec) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = parameters(1, (*command.Name)(&spec.Name).Set), t.completeGroup
	cmd.Flags().Var((*replicaCount)(&spec.Replicas), "replicas", "how many members it is on; the cluster chooses them, and keeps them even")
	cmd.Flags().Var((*memberIDs)(&spec.Members), "on", "the members that it is on, such as 1,2,3")
	noWait := cmd.Flags().Bool("no-wait", false, "return once the change has begun")
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		if spec.Replicas != 0 && spec.Members != nil {
			return command.Misuse(errors.New("give --replicas or --on, not both"))
		} else if spec.Replicas == 0 && spec.Members == nil && method == manage.PlaceGroup {
			return command.Misuse(errors.New("say where it goes: give --replicas N or --on ID,ID,ID"))
		}
		if _, err := c.Call(ctx, method, *spec); err != nil {
			return err
		}
		return t.followPlacement(ctx, c, *spec, !*noWait)
	})
}

func (t *tool) followPlacement(ctx context.Context, c *operator.Client, spec manage.GroupSpec, wait bool) error {
	if !wait {
		group, err := c.Group(ctx, spec.Name)
		if err != nil {
			return err
		}
		return t.result(placed{Group: group}, func() { t.say("The change has begun, and 'lockstep group list' shows it.") })
	}
	group, err := c.AwaitGroup(ctx, spec)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w; the change goes on, and the same command waits for it again", err)
	} else if err != nil {
		return err
	}
	return t.result(placed{Complete: true, Group: group}, func() {
		t.say("Done. The group %s is on %s, and member %d leads it.", group.Name, members(group.Voters), group.Leader)
		if len(group.Voters) < group.Replicas {
			t.say("That is %d of its %d replicas. It gets the rest as more voters are up that can run it.", len(group.Voters), group.Replicas)
		}
	})
}

// dropped is the result of dropping a group.
type dropped struct {
	Name    string `json:"name"`
	Existed bool   `json:"existed"`
}

func (t *tool) dropCommand() *cobra.Command {
	var name command.Name
	cmd := &cobra.Command{Use: "drop NAME", Short: "End a group's sessions and erase its data, for good", ValidArgsFunction: t.completeGroup}
	erase := cmd.Flags().Bool("erase", false, "confirm that its data is to be erased; no variable stands in for this")
	// Arguments are checked before the variables are read.
	cmd.Args = cobra.MatchAll(parameters(1, name.Set), func(*cobra.Command, []string) error {
		if !*erase {
			return fmt.Errorf("dropping the group %s erases its data for good: add --erase to confirm", name)
		}
		return nil
	})
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		id, err := c.Call(ctx, manage.GroupID, manage.GroupSpec{Name: string(name)})
		outcome := dropped{Name: string(name), Existed: id != 0}
		if outcome.Existed {
			_, err = c.Call(ctx, manage.DropGroup, manage.GroupSpec{Name: outcome.Name, ID: id})
		}
		if err != nil {
			return err
		}
		return t.result(outcome, func() {
			if outcome.Existed {
				t.say("Dropped the group %s. Its members erase it, and one that is down does so when it is back.", name)
			} else {
				t.say("There is no group %s.", name)
			}
		})
	})
}
