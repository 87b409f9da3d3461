package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var negativeNumber = regexp.MustCompile(`^-\.?[0-9]`)

// protectNegatives moves a client command's arguments behind "--" if one is a negative
// number, which would otherwise be read as a flag. A flag's value stays where it is.
func protectNegatives(root *cobra.Command, line []string) []string {
	cmd, rest, err := root.Find(line)
	if err != nil || cmd.Annotations[clientCommand] == "" || cmd.DisableFlagParsing {
		return line
	}
	cmd.InitDefaultHelpFlag() // which also gives it its parents' flags
	var path, flags, arguments []string
	for c := cmd; c.HasParent(); c = c.Parent() {
		path = slices.Insert(path, 0, c.Name())
	}
	found := false
	for len(rest) > 0 && rest[0] != "--" {
		word, taken := rest[0], 1
		switch {
		case negativeNumber.MatchString(word) && cmd.Flags().ShorthandLookup(word[1:2]) == nil:
			arguments, found = append(arguments, word), true
		case len(word) < 2 || word[0] != '-':
			arguments = append(arguments, word)
		case !takesNextWord(cmd, word):
			flags = append(flags, word)
		case len(rest) == 1:
			return append(path, word) // for the error that says that its value is missing
		default:
			flags, taken = append(flags, word, rest[1]), 2
		}
		rest = rest[taken:]
	}
	if !found {
		return line
	}
	return slices.Concat(path, flags, []string{"--"}, arguments, rest[min(1, len(rest)):])
}

// takesNextWord reports whether word is a flag, or a run of shorthands, whose value follows it.
func takesNextWord(cmd *cobra.Command, word string) bool {
	if name, long := strings.CutPrefix(word, "--"); long {
		flag := cmd.Flags().Lookup(name)
		return flag != nil && flag.NoOptDefVal == ""
	}
	for i := 1; i < len(word); i++ {
		if flag := cmd.Flags().ShorthandLookup(word[i : i+1]); flag == nil || flag.NoOptDefVal == "" {
			return flag != nil && i == len(word)-1
		}
	}
	return false
}
