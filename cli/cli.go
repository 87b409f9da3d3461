// Package cli gives a service's binary its commands:
//
//	func main() { cli.Main(newService) }
//
// "node" runs one member of a cluster, "dev" runs three in one process, and
// "replay" runs a stored log through the service. A binary may add commands of its own.
// Every flag can also be set by a variable, --max-sessions by LOCKSTEP_MAX_SESSIONS
// and so on, apart from those that a binary defines for its own commands.
package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/service"
)

// Option is an option of [Main].
type Option func(*program)

type program struct {
	root        *cobra.Command
	newService  func() service.ClusteredService
	nodeOptions []cluster.Option
	devPort     int // 0 unless it is moved
}

// WithLeaderTask runs task on whichever node leads. See [cluster.LeaderTask].
func WithLeaderTask(task cluster.LeaderTask) Option {
	return WithNodeOptions(cluster.WithLeaderTask(task))
}

// WithGroupKind lets groups run another service than the main one. See [cluster.WithGroupKind].
func WithGroupKind(name string, newService func(group string) service.ClusteredService, tasks ...cluster.LeaderTask) Option {
	return WithNodeOptions(cluster.WithGroupKind(name, newService, tasks...))
}

// WithNodeOptions gives each node these options, such as [cluster.WithTokenCheck].
func WithNodeOptions(options ...cluster.Option) Option {
	return func(p *program) { p.nodeOptions = append(p.nodeOptions, options...) }
}

// WithCommands adds commands. Their context ends at the first interrupt, and an
// error that they return is printed and gives exit status 1. Of their flags,
// only those that [ClientCommand] adds have LOCKSTEP_ variables.
func WithCommands(commands ...*cobra.Command) Option {
	return func(p *program) {
		for _, cmd := range commands {
			command.DropVariables(cmd)
		}
		p.root.AddCommand(commands...)
	}
}

// WithDescription sets the text at the top of the help.
func WithDescription(text string) Option {
	return func(p *program) { p.root.Long = text }
}

// WithDefault runs, in place of the help, when the binary is given no command.
func WithDefault(run func(*cobra.Command) error) Option {
	return func(p *program) {
		p.root.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd) }
	}
}

// Main runs the command that the process's arguments name, and exits: with
// status 1 if it failed, and 2 if the command line was wrong.
func Main(newService func() service.ClusteredService, options ...Option) {
	p := &program{newService: newService, root: &cobra.Command{
		Use:  filepath.Base(os.Args[0]),
		Long: "A service replicated by Lockstep.",
	}}
	p.root.AddCommand(p.nodeCommand(), p.devCommand(), p.replayCommand())
	for _, option := range options {
		option(p)
	}
	if p.devPort != 0 {
		moveDefaults(p.root, p.devPort)
	}
	os.Exit(command.Run(p.root))
}
