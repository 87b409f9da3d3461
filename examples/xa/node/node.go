// Package node puts the coordinator, its recovery and its HTTP route together as a program.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/xa/coordinator"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/examples/xa/recovery"
	"github.com/lockstep/lockstep/route"
)

// Main is [cli.Main] for the coordinator.
func Main(options ...cli.Option) {
	cli.Main(coordinator.New, append(options, cli.WithNodeFlags(flags), cli.WithNodeOptions(cluster.WithRoutes(mount)))...)
}

func flags(set *pflag.FlagSet, _ bool) func() ([]cluster.Option, error) {
	path := set.String("databases", "", "a `file` with a line NAME URL for each database to recover")
	return func() ([]cluster.Option, error) {
		if *path == "" {
			return nil, errors.New("--databases is required: without it nothing would finish what a crash leaves prepared")
		}
		databases, err := recovery.ReadDatabases(*path)
		task := func(ctx context.Context, c *client.Client) error { return recovery.Run(ctx, c, databases) }
		return []cluster.Option{cluster.WithLeaderTask(task)}, err
	}
}

// mount adds the one thing that the gateway's calls and queries lack: waiting.
func mount(router route.Router) {
	router.Handle("POST /xa/{xid}/decided", await(protocol.Status.Decided))
	router.Handle("POST /xa/{xid}/finished", await(protocol.Status.Finished))
}

func await(enough func(protocol.Status) bool) route.Handler {
	return func(w http.ResponseWriter, r *http.Request, from route.Caller) error {
		ask := protocol.Request{Op: protocol.OpStatus, XID: protocol.XID(r.PathValue("xid"))}
		if err := ask.XID.Check(); err != nil {
			return err
		}
		status, err := protocol.Await(r.Context(), from.Client, ask, enough)
		if err != nil && status.XID == "" {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(status) // if the wait ran out, the state shows it
	}
}
