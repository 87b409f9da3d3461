package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/conn"
)

// parameter reads one argument into a variable.
type parameter func(text string) error

// parameters reads a command's arguments, of which the first required must be there.
// They are split afresh, so that "4 = host:9001" is one.
func parameters(required int, all ...parameter) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		items := command.SplitList(strings.Join(args, " "))
		if len(items) == 0 && len(args) > 0 { // an unset shell variable must not come to mean "all"
			return errors.New("the argument is empty")
		}
		if len(items) < required || len(items) > len(all) {
			return wrongArguments(cmd)
		}
		for i, item := range items {
			if err := all[i](item); err != nil {
				return err
			}
		}
		return nil
	}
}

var noArguments = parameters(0)

func wrongArguments(cmd *cobra.Command) error {
	return fmt.Errorf("wrong number of arguments: write '%s %s'", cmd.Parent().CommandPath(), cmd.Use)
}

// paths checks the number of arguments, and takes them as they are.
func paths(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return wrongArguments(cmd)
		}
		if slices.Contains(args, "") {
			return errors.New("a path is empty")
		}
		return nil
	}
}

func memberID(id *uint64) parameter {
	return func(text string) (err error) {
		if *id, err = strconv.ParseUint(text, 10, 64); err != nil || *id == 0 {
			return fmt.Errorf("%q is not a member's id: write a whole number from 1 up", text)
		}
		return nil
	}
}

// memberIDs is a flag of the form 1,2,3.
type memberIDs []uint64

func (*memberIDs) Type() string     { return "ids" }
func (m *memberIDs) String() string { return idList(*m) }

func (m *memberIDs) Set(text string) error {
	items := command.SplitList(text)
	if len(items) == 0 {
		return errors.New("give at least one member's id, such as 1,2,3")
	}
	for _, item := range items {
		var id uint64
		if err := memberID(&id)(item); err != nil {
			return err
		} else if slices.Contains(*m, id) {
			return fmt.Errorf("member %d is listed twice", id)
		}
		*m = append(*m, id)
	}
	slices.Sort(*m)
	return nil
}

// replicaCount is a flag for a number from 1 up.
type replicaCount int

func (*replicaCount) Type() string     { return "number" }
func (n *replicaCount) String() string { return strconv.Itoa(int(*n)) }

func (n *replicaCount) Set(text string) error {
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || count < 1 {
		return errors.New("write a whole number from 1 up")
	}
	*n = replicaCount(count)
	return nil
}

func memberAt(id *uint64, address *string) parameter {
	return func(text string) (err error) {
		if *id, *address, err = command.ParseMember(text); err != nil {
			return err
		}
		if *id == 0 {
			return errors.New("a member cannot have the id 0: number members from 1")
		}
		*address, err = conn.CleanReachable(*address)
		return err
	}
}

func serviceVersion(version *uint32) parameter {
	return func(text string) error {
		number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "v"), 10, 32)
		if err != nil || number == 0 {
			return fmt.Errorf("%q is not a service version: write a whole number from 1 up", text)
		}
		*version = uint32(number)
		return nil
	}
}

// needSubcommand makes a missing or unknown subcommand an error. Cobra would print the help and succeed.
func needSubcommand(cmd *cobra.Command) {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return command.Misuse(fmt.Errorf("follow '%s' with one of: %s", cmd.Name(), strings.Join(names, ", ")))
	}
}
