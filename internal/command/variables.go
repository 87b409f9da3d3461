package command

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// hasVariable is the annotation by which a flag says, as "yes" or "no", whether a variable can set it. The default is yes.
const hasVariable = "lockstep-has-variable"

// KeepVariables exempts flags of ours from [DropVariables].
func KeepVariables(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		_ = flags.SetAnnotation(name, hasVariable, []string{"yes"}) // it fails only for an unknown name
	}
}

// DropVariables keeps variables from setting the flags of a program's own command and those below it.
// Otherwise a node's LOCKSTEP_ID, say, would silently become the --id of a payment.
func DropVariables(cmd *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Annotations[hasVariable] == nil {
				_ = flags.SetAnnotation(flag.Name, hasVariable, []string{"no"})
			}
		})
	}
	for _, sub := range cmd.Commands() {
		DropVariables(sub)
	}
}

// ReadVariables sets the flags that the command line left out from the environment.
func ReadVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if has := flag.Annotations[hasVariable]; flag.Changed || err != nil || has != nil && has[0] == "no" {
			return
		}
		name := "LOCKSTEP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			if err = flags.Set(flag.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	return err
}
