package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/printable"
)

const completionTimeout = 2 * time.Second

// parameter reads one argument into a variable.
type parameter func(text string) error

// parameters reads a command's arguments, of which the first required must be there.
// They are split afresh, so that "4 = host:9001" is one.
func parameters(required int, all ...parameter) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		items := command.SplitList(strings.Join(args, " "))
		if len(items) < required || len(items) > len(all) {
			return wrongArguments(cmd)
		}
		if len(items) == 0 && len(args) > 0 { // an unset shell variable must not come to mean "all"
			return errors.New("the argument is empty")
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

// completeMember offers the cluster's ids for a first argument.
func (t *tool) completeMember(cmd *cobra.Command, args []string, _ string) (ids []cobra.Completion, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp
	if len(args) > 0 || command.ReadVariables(cmd.Flags()) != nil {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	c, err := t.connect(func(string) { cancel() })
	if err != nil {
		return nil, directive
	}
	defer c.Close()
	cluster, _ := c.Status(ctx) // with no answer there is nothing to offer
	for _, row := range cluster.Members {
		ids = append(ids, cobra.CompletionWithDesc(fmt.Sprint(row.ID), printable.Text(row.Role+" at "+row.Address)))
	}
	return ids, directive
}
