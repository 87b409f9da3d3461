package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// checkArguments holds a command line to its usage line, before anything is dialled.
// There, [NAME] may be left out and NAME... repeated.
func checkArguments(cmd *cobra.Command, args []string) error {
	wanted := strings.Fields(cmd.Use)[1:]
	if len(args) < len(wanted) && !strings.HasPrefix(wanted[len(args)], "[") {
		return fmt.Errorf("%s is missing", strings.TrimSuffix(wanted[len(args)], "..."))
	}
	if len(args) > len(wanted) && !strings.Contains(cmd.Use, "...") {
		return fmt.Errorf("%q is one argument too many", args[len(wanted)])
	}
	return nil
}

// words splits arguments further, at spaces and commas.
func words(args []string) []string {
	return strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

var spacedColon = regexp.MustCompile(`\s*:\s*`)

func parseColumns(args []string) (columns []schema.Column, err error) {
	for _, word := range words([]string{spacedColon.ReplaceAllString(strings.Join(args, " "), ":")}) {
		name, typeName, found := strings.Cut(word, ":")
		if !found {
			return nil, fmt.Errorf("the column %q has no type: write NAME:TYPE, such as age:int", word)
		}
		columns = append(columns, schema.Column{Name: name, Type: typeName})
	}
	return columns, nil
}

// addOptions adds the flags that fill in a table's options.
func addOptions(flags *pflag.FlagSet, options *schema.Options) {
	flags.Func("repl-size", "how many `replicas` have a write before it returns: a number, 0 or all, -1 or live (at first 1, a majority)",
		func(text string) error {
			size, err := parseReplSize(text)
			options.ReplSize = &size
			return err
		})
	flags.Func("split-size", "split a tablet that is larger than this `size` (at first 64MiB)", setSize(&options.SplitSize))
	flags.Func("merge-size", "merge neighbours that together are below this `size`, or 0 for never (a quarter of a new split size)", setSize(&options.MergeSize))
}

func parseReplSize(text string) (int, error) {
	switch text = schema.Fold(text); text {
	case "all":
		return schema.AllReplicas, nil
	case "live", "all live":
		return schema.LiveReplicas, nil
	case "majority":
		return 1, nil
	}
	size, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("write a number, majority, all or live")
	}
	return size, nil
}

func setSize(size **int64) func(string) error {
	return func(text string) error {
		if strings.Contains(text, ",") {
			return errors.New("a comma could mean thousands or a fraction: leave it out, or use a point")
		}
		bytes, err := humanize.ParseBytes(strings.TrimSpace(text))
		if err != nil || bytes > math.MaxInt64 {
			return errors.New("write a size such as 4096, 512KiB or 64MiB")
		}
		*size = new(int64(bytes))
		return nil
	}
}
