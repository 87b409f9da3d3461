package cli_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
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
	testscript.Main(m, map[string]func(){"svc": Example})
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			addresses := testcluster.FreeAddresses(2)
			env.Setenv("A", addresses[0])
			env.Setenv("B", addresses[1])
			env.Setenv("CR", "\r")
			port := freePortTriple()
			env.Setenv("PORT", fmt.Sprint(port))
			return nil
		},
	})
}

func freePortTriple() int {
	for {
		first := netip.MustParseAddrPort(testcluster.FreeAddresses(1)[0]).Port()
		if isFree(first+1) && isFree(first+2) {
			return int(first)
		}
	}
}

func isFree(port uint16) bool {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	return err == nil && listener.Close() == nil
}
