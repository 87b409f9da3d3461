package command

import (
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/catalog"
)

const (
	groupFlag = "group"
	// clientCommand is the annotation that [MarkClient] sets.
	clientCommand = "lockstep-client-command"
)

// Name is a flag that holds the clean name of a group or a kind. It cannot be set to an empty one.
type Name string

func (*Name) Type() string     { return "name" }
func (n *Name) String() string { return string(*n) }

func (n *Name) Set(text string) error {
	name, err := catalog.CleanName(text)
	*n = Name(name)
	return err
}

// MarkClient has [Run] take negative numbers as arguments of cmd, and give it --group
// unless the program has a flag of that name for it by then.
func MarkClient(cmd *cobra.Command) {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[clientCommand] = "yes"
}

// Group returns the value of the flag that [MarkClient] added, or else nothing.
func Group(cmd *cobra.Command) string {
	if flag := cmd.Flag(groupFlag); flag != nil {
		if name, ours := flag.Value.(*Name); ours {
			return name.String()
		}
	}
	return ""
}

func addGroupFlags(cmd *cobra.Command) {
	if cmd.Annotations[clientCommand] != "" && cmd.Flag(groupFlag) == nil {
		cmd.Flags().Var(new(Name), groupFlag, "the group to talk to, if not the default one")
	}
	for _, sub := range cmd.Commands() {
		addGroupFlags(sub)
	}
}
