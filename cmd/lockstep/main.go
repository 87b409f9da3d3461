// Lockstep is the operator's tool: it shows and changes a running cluster, and
// makes its backups and certificates. See docs/reference.md.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/operator"
)

func main() { os.Exit(command.Run(newRoot())) }

// tool is what all commands share.
type tool struct {
	output

	remote *command.Remote
	tls    string
	// group is empty unless --group is given.
	group command.Name
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use: "lockstep",
		Long: "Operate a Lockstep cluster, through any of its members.\n" +
			"Each flag can also be set by a variable: --cluster by LOCKSTEP_CLUSTER, and so on.\n" +
			"The exit status is 1 after a failure, and 2 for a wrong command line.",
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	flags := root.PersistentFlags()
	t := &tool{out: os.Stdout, notes: os.Stderr, lastNote: time.Now(), remote: command.AddRemote(flags)}
	flags.StringVar(&t.tls, "tls", "", "an admin's certificate `file`, from 'lockstep certs'")
	flags.BoolVar(&t.json, "json", false, "print the result as JSON")

	cobra.EnableCommandSorting, cobra.EnableCaseInsensitive = false, true
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("Look:", t.statusCommand(), t.sessionsCommand(), t.verifyCommand())
	add("Control:", t.snapshotCommand(), t.suspendCommand(), t.resumeCommand(), t.transferCommand(),
		t.clearAlarmsCommand(), t.referenceCommand(), t.upgradeCommand(), t.memberCommand(), t.groupCommand())
	add("Files:", t.backupCommand(), t.restoreCommand(), t.recoverCommand(), t.certsCommand())
	add("Develop:", t.newCommand())
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.HasSubCommands() {
			needSubcommand(cmd)
		}
	}
	return root
}

// pace says how long a command may take when no --timeout is given.
type pace bool

const (
	// quick work must end within the default timeout.
	quick pace = false
	// long work may take any time, while the cluster answers.
	long pace = true
)

// online makes cmd a command that talks to the cluster, and returns it.
func (t *tool) online(cmd *cobra.Command, p pace, run func(ctx context.Context, c *operator.Client) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = noArguments, cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, timeout := cmd.Context(), time.Duration(t.remote.Timeout)
		if p == quick || cmd.Flags().Changed("timeout") {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %v", timeout))
			defer cancel()
		}
		c, err := t.connect(func(reason string) { t.progress("waiting: %s", reason) })
		if err != nil {
			return err
		}
		defer c.Close()
		return run(ctx, c)
	}
	return cmd
}

func (t *tool) connect(waiting func(reason string)) (*operator.Client, error) {
	return operator.New(operator.Config{Addresses: t.remote.Cluster, TLS: t.tls, Group: string(t.group), Patience: time.Duration(t.remote.Timeout), Waiting: waiting})
}
