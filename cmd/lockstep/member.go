package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/certdir"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/operator"
)

func (t *tool) memberCommand() *cobra.Command {
	parent := &cobra.Command{
		Use:   "member",
		Short: "Add, remove, replace or move a member",
		Long: "Change the members of a running cluster. Each command waits until its change is complete.\n" +
			"The cluster carries on with the change if the command is interrupted, and the command is safe to repeat.\n" +
			"A member that is removed or replaced leaves once any groups have moved off it.",
	}
	var change manage.Change
	noWait := parent.PersistentFlags().Bool("no-wait", false, "return once the change has begun")
	sub := func(action manage.Action, operands, short string, args cobra.PositionalArgs) *cobra.Command {
		cmd := &cobra.Command{Use: string(action) + " " + operands, Short: short, Args: args, ValidArgsFunction: t.completeMember}
		parent.AddCommand(t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
			change.Action = action
			return t.changeMembers(ctx, c, change, !*noWait)
		}))
		return cmd
	}
	placed := memberAt(&change.Member, &change.Address)
	add := sub(manage.Add, "ID=HOST:PORT", "Add a member, which votes once it has caught up; or make a standby a voter", parameters(1, placed))
	add.Flags().BoolVar(&change.Standby, "standby", false, "it never votes, and serves stale queries")
	add.ValidArgsFunction = cobra.NoFileCompletions
	sub(manage.Remove, "ID", "Remove a member, unless that would lose the majority", parameters(1, memberID(&change.Member)))
	sub(manage.Replace, "OLD ID=HOST:PORT", "Add a member, and remove OLD once that has caught up", parameters(2, memberID(&change.Old), placed))
	sub(manage.Move, "ID=HOST:PORT", "Give a member another address", parameters(1, placed))
	return parent
}

// changed is the result of a member command.
type changed struct {
	Complete bool `json:"complete"`
	// Start is the command for a member that had to be started.
	Start   string              `json:"start,omitempty"`
	Members []membership.Member `json:"members"`
}

func (t *tool) changeMembers(ctx context.Context, c *operator.Client, change manage.Change, wait bool) error {
	roster, err := c.Begin(ctx, change)
	if err != nil {
		return err
	}
	outcome := changed{Complete: wait}
	switch member, listed := roster.ByID(change.Member); {
	case !listed:
		outcome.Complete, outcome.Members = true, roster.Members
		return t.result(outcome, func() { t.say("There is no member %d. The members are %v.", change.Member, roster) })
	case change.Action == manage.Remove:
	case member.Replica == 0:
		outcome.Start = t.nodeCommand(roster, member)
		t.say("Start member %d with the service's binary, an empty directory, and the other members' settings:", member.ID)
		t.say("  %s", outcome.Start)
	case change.Action == manage.Move:
		outcome.Start = t.nodeCommand(roster, member)
		t.say("Unless member %d is at %s already, stop it, and start it there on its own directory:", member.ID, member.Address)
		t.say("  %s", outcome.Start)
	}
	if wait {
		if roster, err = c.Await(ctx, change, roster); err != nil && ctx.Err() != nil {
			return fmt.Errorf("%w; the change goes on, and the same command waits for it again", err)
		} else if err != nil {
			return err
		}
	}
	outcome.Members = roster.Members
	return t.result(outcome, func() {
		if !wait {
			t.say("The change has begun, and 'lockstep status' shows it.")
			return
		}
		t.say("Done. The members are %v.", roster)
		if change.Action == manage.Remove || change.Action == manage.Replace {
			t.say("Member %d stops by itself, if it is running. Its directory can be deleted.", cmp.Or(change.Old, change.Member))
		}
	})
}

// nodeCommand lists every member: a node that was told only of itself would found a cluster of its own.
func (t *tool) nodeCommand(roster *membership.Roster, member membership.Member) string {
	list := command.Members{}
	for _, listed := range roster.Members {
		list[listed.ID] = listed.Address
	}
	text := list.String()
	if strings.Contains(text, "[") { // a shell would expand the brackets of an IPv6 address
		text = "'" + text + "'"
	}
	line := fmt.Sprintf("BINARY node --id %d --members %s --dir DIR", member.ID, text)
	switch host, _, _ := net.SplitHostPort(member.Address); {
	case t.tls != "":
		return line + " --tls " + certdir.FileName(access.Identity{Role: access.Member, Name: fmt.Sprint(member.ID)})
	case host != "localhost" && !net.ParseIP(host).IsLoopback():
		return line + " --insecure"
	default:
		return line
	}
}
