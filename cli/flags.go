package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/command"
)

// NodeFlags adds a program's own flags to "node" or, if dev is set, to "dev". The function
// that it returns is called once they have been read, and gives the nodes' options.
// Its error counts as a wrong command line.
//
// Flags can differ between members, so they may shape leader tasks and routes, but not the service.
type NodeFlags func(flags *pflag.FlagSet, dev bool) func() ([]cluster.Option, error)

// WithNodeFlags gives the commands that run nodes more flags. Each has its LOCKSTEP_ variable.
func WithNodeFlags(define NodeFlags) Option {
	return func(p *program) {
		for _, cmd := range p.root.Commands() {
			if name := cmd.Name(); name == "node" || name == "dev" {
				read, run := define(cmd.Flags(), name == "dev"), cmd.RunE
				cmd.RunE = func(cmd *cobra.Command, args []string) error {
					options, err := read()
					if err != nil {
						return command.Misuse(err)
					}
					p.nodeOptions = append(p.nodeOptions, options...)
					return run(cmd, args)
				}
			}
		}
	}
}
