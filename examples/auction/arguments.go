package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// argument is a positional argument, which is parsed as a flag's value is.
type argument struct {
	name     string
	value    pflag.Value
	required bool
}

func required(name string, value pflag.Value) argument { return argument{name, value, true} }
func optional(name string, value pflag.Value) argument { return argument{name, value, false} }

// arguments parses a command's arguments before it dials, so that a mistake is
// reported at once, and as a wrong command line.
func arguments(wanted ...argument) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(wanted) {
			return fmt.Errorf("%q is one argument too many", args[len(wanted)])
		}
		for i, want := range wanted {
			if i < len(args) {
				if err := want.value.Set(args[i]); err != nil {
					return fmt.Errorf("invalid %s %q: %w", want.name, args[i], err)
				}
			} else if want.required {
				return fmt.Errorf("%s is missing", want.name)
			}
		}
		return nil
	}
}
