// Counter is the smallest Lockstep service: a number that survives any node.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

type counter struct{ Total int64 }

func newCounter() service.ClusteredService { return &counter{} }

func (c *counter) OnSessionMessage(_ service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	amount, err := strconv.ParseInt(string(msg), 10, 32)
	if err != nil {
		return nil, service.Errorf("BAD_AMOUNT", "%.20q is not a 32-bit whole number", msg)
	}
	c.Total += amount
	return strconv.AppendInt(nil, c.Total, 10), nil
}

func (c *counter) OnTimerEvent(service.Cluster, timers.Timer) {}
func (c *counter) OnTakeSnapshot(w *snapshot.Writer) error    { return json.NewEncoder(w).Encode(c) }
func (c *counter) OnLoadSnapshot(r *snapshot.Reader) error    { return json.NewDecoder(r).Decode(c) }

func add(ctx context.Context, c *client.Client, args []string) error {
	total, err := c.Call(ctx, []byte(args[0]))
	if err == nil {
		fmt.Println(string(total))
	}
	return err
}

func main() {
	command := &cobra.Command{Use: "add AMOUNT", Short: "Add to the counter", Args: cobra.ExactArgs(1)}
	cli.Main(newCounter, cli.WithCommands(cli.ClientCommand(command, add)))
}
