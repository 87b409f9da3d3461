package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
)

func setCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "set KEY VALUE", Short: "Set a key", Args: cobra.ExactArgs(2)}
	ttl := cmd.Flags().Duration("ttl", 0, "remove the key after this long, such as 30s")
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		msg, err := json.Marshal(set{Key: args[0], Value: args[1], TTL: *ttl})
		if err == nil {
			_, err = c.Call(ctx, msg)
		}
		return err
	})
}

func getCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "get KEY", Short: "Print a key's value", Args: cobra.ExactArgs(1)}
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		value, err := c.Query(ctx, []byte(args[0]))
		if err == nil {
			fmt.Println(string(value))
		}
		return err
	})
}

func watchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "watch", Short: "Print each change, until interrupted", Args: cobra.NoArgs}
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		_, changes, err := c.Watch(ctx, changesTopic, nil)
		for err == nil {
			var change []byte
			if change, err = changes.Next(cmd.Context()); err == nil {
				fmt.Println(string(change))
			}
		}
		if cmd.Context().Err() != nil {
			return nil
		}
		return err
	})
}
