package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (t *tool) upgradeCommand() *cobra.Command {
	var wanted admin.Version
	var kind command.Name
	cmd := &cobra.Command{
		Use: "upgrade [VERSION]", Short: "Raise the service's version, for good",
		Long: "Raise the service's active version: to VERSION, or to the highest that every member's binary supports.\n" +
			"Every member must be up. A version never goes back.",
		Args: parameters(0, serviceVersion(&wanted.Version)), ValidArgsFunction: cobra.NoFileCompletions,
	}
	t.addGroupFlag(cmd, everyGroup)
	cmd.Flags().Var(&kind, "kind", "only the groups of this kind; without it, VERSION is for those of the main service")
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		if t.group != "" && kind != "" {
			return command.Misuse(errors.New("give --group or --kind, not both"))
		}
		if names, err := t.scope(ctx, c); err != nil {
			return err
		} else if names != nil || kind != "" {
			return t.upgradeGroups(ctx, c, names, string(kind), wanted)
		}
		done := t.working("upgrading")
		upgraded, err := c.Call(ctx, admin.Upgrade, wanted)
		if done(); err != nil {
			return err
		}
		return t.result(upgraded, func() {
			switch {
			case upgraded.From != upgraded.To:
				t.tell("Upgraded the service from version %d to %d.", upgraded.From, upgraded.To)
			case wanted.Version == 0:
				t.tell("The service stays at version %d, the highest that every member's binary supports.", upgraded.To)
			default:
				t.tell("The service is at version %d already.", upgraded.To)
			}
		})
	})
}

// upgradeGroups keeps a version that is given to one kind, since each kind numbers its own and none can go back.
func (t *tool) upgradeGroups(ctx context.Context, c *operator.Client, names []string, kind string, wanted admin.Version) error {
	if kind != "" || wanted.Version != 0 {
		all, err := c.Call(ctx, manage.Groups, rpc.None{})
		if err != nil {
			return err
		}
		if names = namesOfKind(all, kind); len(names) == 0 {
			return fmt.Errorf("no group has the kind %q: see 'lockstep group list'", kind)
		}
		if others := len(all) + 1 - len(names); others > 0 && kind == "" {
			t.say("Version %d is the main service's, so this leaves out %s of other kinds: name one with --kind.", wanted.Version, groups(others))
		}
	}
	done := t.working("upgrading " + groups(len(names)))
	outcomes := c.CallGroups(ctx, admin.Upgrade, wanted, names)
	done()
	return t.conclude("upgrading", outcomes, func(passed []operator.Outcome[admin.Upgraded]) {
		for step, names := range byKey(passed, func(o operator.Outcome[admin.Upgraded]) admin.Upgraded { return *o.Result }) {
			if step.From != step.To {
				t.say("Upgraded %s from version %d to %d: %s.", groups(len(names)), step.From, step.To, admin.Few(names))
			} else {
				t.say("Left %s at version %d: %s.", groups(len(names)), step.To, admin.Few(names))
			}
		}
	})
}

func namesOfKind(all []manage.Group, kind string) (names []string) {
	for _, group := range slices.Concat([]manage.Group{{Name: catalog.DefaultName}}, all) {
		if group.Kind == kind {
			names = append(names, group.Name)
		}
	}
	return names
}
