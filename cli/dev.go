package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/certdir"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/membership"
)

// WithDevPort sets the first of the ports that "dev" uses by default.
// The client commands look for it there.
func WithDevPort(port int) Option {
	return func(p *program) { p.devPort = port }
}

func moveDefaults(cmd *cobra.Command, port int) {
	set := func(flag *pflag.Flag, value string) {
		flag.DefValue = value
		_ = flag.Value.Set(value) // a port out of range is refused when it is used
	}
	if cmd.Name() == "dev" && cmd.Parent() == cmd.Root() {
		set(cmd.Flag("port"), strconv.Itoa(port))
	}
	if flag := cmd.Flag("cluster"); flag != nil && flag.DefValue == strings.Join(command.DevAddresses(command.DevPort), ",") {
		set(flag, strings.Join(command.DevAddresses(port), ","))
	}
	for _, child := range cmd.Commands() {
		moveDefaults(child, port)
	}
}

func (p *program) devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a cluster of three in this process",
		Long:  "Run a cluster of three in this process, on loopback.\n" + variablesHelp,
		Args:  cobra.NoArgs,
	}
	port := cmd.Flags().Int("port", command.DevPort, "the first of three ports")
	dir := cmd.Flags().String("dir", "", "keep the data here, and not in a temporary directory that is removed at the end")
	certs := cmd.Flags().String("tls", "", "speak TLS, with certificates that are kept in this `directory` and made if they are missing")
	settings := addSettings(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if last := math.MaxUint16 - command.DevMembers + 1; *port < 1 || *port > last {
			return command.Misuse(fmt.Errorf("the port %d is out of range: choose from 1 to %d", *port, last))
		}
		config, keeping := settings.parsed(), "The data is kept in "+*dir+"."
		if config.Dir = *dir; *dir == "" {
			if config.Dir, err = os.MkdirTemp("", "lockstep-dev-"); err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(config.Dir) }()
			keeping = "The data is removed at the end; --dir keeps it."
		}
		if err := checkDevDir(config.Dir); err != nil {
			return err
		}
		if info, err := os.Stat(*certs); err == nil && !info.IsDir() {
			return command.Misuse(fmt.Errorf("for dev, --tls or LOCKSTEP_TLS names a directory of certificates, and %s is a file", *certs))
		}
		if *certs != "" {
			if config.TLS, err = issueDevCertificates(*certs); err != nil {
				return err
			}
			keeping += "\nIt speaks TLS: " + *certs + " has ca.pem, client-dev.pem and admin-dev.pem."
		}
		addresses := command.DevAddresses(*port)
		return p.runCluster(cmd.Context(), config, addresses, func() {
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), "The cluster is ready at %s. Stop it with Ctrl-C.\n%s\n", strings.Join(addresses, ","), keeping)
		})
	}
	return cmd
}

// issueDevCertificates returns the file that the members share.
func issueDevCertificates(dir string) (string, error) {
	member := access.Identity{Role: access.Member, Name: "dev"}
	_, err := certdir.Issue(dir, []certdir.Request{
		{Identity: member, Hosts: []string{"localhost", "127.0.0.1"}},
		{Role: access.Client, Name: "dev"},
		{Role: access.Admin, Name: "dev"},
	}, certdir.Options{Lifetime: 365 * 24 * time.Hour})
	return filepath.Join(dir, certdir.FileName(member)), err
}

// checkDevDir keeps the members' directories out of one that has another use.
func checkDevDir(dir string) error {
	entries, _ := os.ReadDir(dir) // the members report one that cannot be used
	for _, entry := range entries {
		if id, _ := strconv.Atoi(entry.Name()); (id < 1 || id > command.DevMembers) && !membership.Ignored(entry.Name()) {
			return fmt.Errorf("%s holds %q and is not the directory of a dev cluster: choose an empty one", dir, entry.Name())
		}
	}
	return nil
}

// runCluster runs a member at each address, under config.Dir, until ctx ends or one fails.
func (p *program) runCluster(ctx context.Context, config cluster.Config, addresses []string, ready func()) error {
	credentials, err := access.Load(config.TLS)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	diverged := make(chan string, 1)
	options := append(slices.Clone(p.nodeOptions), cluster.WithDivergenceHandler(func(report string) {
		select {
		case diverged <- report:
		default:
		}
		stop()
	}))
	members := map[uint64]string{}
	for i, address := range addresses {
		members[uint64(i+1)] = address
	}
	nodes, ctx := errgroup.WithContext(ctx)
	for id := range uint64(len(addresses)) {
		member := config
		member.ID, member.Members, member.Dir = id+1, members, filepath.Join(config.Dir, strconv.FormatUint(id+1, 10))
		if err := member.Validate(); err != nil { // so it is for all, and none has started
			return command.Misuse(err)
		}
		node, err := cluster.Start(ctx, member, p.newService, options...)
		if err != nil {
			stop()
			_ = nodes.Wait()
			return err
		}
		nodes.Go(func() error { return runUntil(ctx, node) })
	}
	asMember := func(o *dial.Options) { o.TLS, o.From = credentials.Dialer(), 1 } // which needs no token
	if dial.AwaitLeader(ctx, addresses, asMember) == nil {
		ready()
	}
	if err := nodes.Wait(); len(diverged) == 0 {
		return err
	}
	fmt.Fprintf(os.Stderr, divergenceBanner, strings.Repeat("=", 78), <-diverged)
	return errors.New("stopped, because the replicas diverged")
}

const divergenceBanner = `
%[1]s
THE REPLICAS HAVE DIVERGED

%[2]s.

The same messages gave different outputs. The usual causes are time.Now, the order
of a map, a package variable, and a field that the snapshot leaves out.
lockstep-vet and package servicetest find them. With --dir, "replay DIR/1" shows
the messages. In production the member would be rebuilt, and the rest carry on.
%[1]s

`
