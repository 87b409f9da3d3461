package cli

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/raft"
)

func (p *program) nodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "node",
		Short:   "Run one member of a cluster",
		Long:    "Run one member of a cluster. A new cluster is founded once all its members are up.\n" + variablesHelp,
		Example: "  " + p.root.Name() + " node --id 1 --members 1=127.0.0.1:9001,2=127.0.0.1:9002,3=127.0.0.1:9003 --dir data/1",
		Args:    onlyFlags,
	}
	flags, members := cmd.Flags(), command.Members{}
	id := flags.Uint64("id", 0, "this member's id in the member list")
	flags.Var(members, "members", "every member, as ID=HOST:PORT,...")
	dir := flags.String("dir", "", "this member's data directory")
	listen := flags.String("listen", "", "HOST:PORT to listen on, if not this member's address in the list")
	tlsPath := flags.String("tls", "", "this member's certificate `file`, from 'lockstep certs'")
	insecure := flags.Bool("insecure", false, "listen beyond loopback without --tls, and so with no encryption or authentication")
	settings := addSettings(flags)
	for _, name := range []string{"id", "members", "dir"} {
		_ = cmd.MarkFlagRequired(name) // it fails only for an unknown flag
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config := settings.parsed()
		config.ID, config.Members, config.Dir, config.Listen, config.Insecure = *id, members, *dir, *listen, *insecure
		config.TLS = *tlsPath
		if err := config.Validate(); err != nil {
			return command.Misuse(err)
		}
		raft.OwnProcess()
		node, err := cluster.Start(cmd.Context(), config, p.newService, p.nodeOptions...)
		if err != nil {
			return err
		}
		return runUntil(cmd.Context(), node)
	}
	return cmd
}

const variablesHelp = "Each flag can also be set by a variable: --dir by LOCKSTEP_DIR, and so on."

func onlyFlags(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%.60q is not a flag: put a value that has spaces, such as a list of members, in quotes", args[0])
	}
	return nil
}

// runUntil closes the node when ctx ends, unless it stops by itself first.
func runUntil(ctx context.Context, node *cluster.Node) error {
	defer runtime.KeepAlive(heapFloor())
	select {
	case <-ctx.Done():
	case <-node.Done():
	}
	return node.Close()
}

// heapFloor is never touched, so it takes no memory, but the collector counts it.
// Log entries pass through the heap, and with a small one the runtime would keep
// giving pages back to the system and faulting them in again.
var heapFloor = sync.OnceValue(func() []byte { return make([]byte, 48<<20) })
