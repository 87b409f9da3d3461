package cli_test

import (
	"context"
	"fmt"
	"net/netip"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/internal/testservice"
)

func Example() {
	call := cli.ClientCommand(&cobra.Command{Use: "call MESSAGE", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, c *client.Client, args []string) error {
			reply, err := c.Call(ctx, []byte(args[0]))
			fmt.Println(string(reply))
			return err
		})
	greet := func(ctx context.Context, c *client.Client) error {
		zerolog.Ctx(ctx).Info().Msg("the task has begun")
		_, err := c.Call(ctx, []byte("log hello from the task"))
		return err
	}
	cli.Main(testservice.New, cli.WithCommands(call), cli.WithCommands(founders()...), cli.WithLeaderTask(greet))
}

// founders have a --group of their own: one defined after ClientCommand, and one inherited.
func founders() []*cobra.Command {
	var name string
	found := func() *cobra.Command {
		return cli.ClientCommand(&cobra.Command{Use: "found"}, func(ctx context.Context, c *client.Client, _ []string) error {
			fmt.Println(c.GroupName(), "made", name)
			return c.Admin().CreateGroup(ctx, name, "", client.Placement{})
		})
	}
	own, team := found(), &cobra.Command{Use: "team"}
	own.Flags().StringVar(&name, "group", "", "the group to make")
	team.AddCommand(found())
	team.PersistentFlags().StringVar(&name, "group", "", "the group to make")
	return []*cobra.Command{own, team}
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"svc": Example, "moved": func() {
		cli.Main(testservice.New, cli.WithDevPort(7001), cli.WithCommands(founders()...))
	}})
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			addresses := clustertest.FreeAddresses(2)
			env.Setenv("A", addresses[0])
			env.Setenv("B", addresses[1])
			env.Setenv("CR", "\r")
			env.Setenv("PORT", fmt.Sprint(netip.MustParseAddrPort(clustertest.FreeAddresses(3)[0]).Port()))
			return nil
		},
	})
}
