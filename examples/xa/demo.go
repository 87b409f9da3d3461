package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

const demoLimit = 3 * time.Minute

type demo struct {
	*sandbox.Sandbox

	out     io.Writer
	service *sandbox.Process
	address string // of service
}

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Show a commit, a rollback and a recovery, on throwaway servers", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // a closed output must not cut the cleaning up short
			closed, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			ctx, cancel := context.WithTimeout(closed, demoLimit)
			defer cancel()
			fmt.Fprintln(cmd.OutOrStdout(), "Starting PostgreSQL, MariaDB, three coordinator nodes and a REST service, all on loopback.")
			box, err := sandbox.Start(ctx)
			if err == nil {
				err = errors.Join((&demo{Sandbox: box, out: cmd.OutOrStdout()}).run(ctx), box.Close())
			}
			if err != nil && closed.Err() != nil {
				return errors.New("the demo was interrupted")
			}
			return err
		},
	}
}

func (d *demo) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{d.setUp, d.commit, d.rollBack, d.crash} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) setUp(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if d.service, d.address, err = d.Spawn(ctx, demoServiceRole, self); err != nil {
		return err
	}
	err = errors.Join(
		d.Exec(ctx, "CREATE TABLE authors (id INT PRIMARY KEY, name VARCHAR(100) NOT NULL)"),
		d.Exec(ctx, "INSERT INTO authors VALUES (1, 'Jane Austen')"))
	if err == nil {
		_, err = d.PostgresPool.Exec(ctx, "ALTER TABLE authors ADD CONSTRAINT named CHECK (name <> 'Anonymous')")
	}
	if err != nil {
		return err
	}
	return d.expect(ctx, "Jane Austen")
}

func (d *demo) commit(ctx context.Context) error {
	fmt.Fprintln(d.out, "\n1. Commit. The client replaces the author in MariaDB, and the service does so in PostgreSQL.")
	if err := replaceAuthor(ctx, d.Link, d.address, author{1, "Mary Shelley"}); err != nil {
		return err
	}
	return d.expect(ctx, "Mary Shelley")
}

func (d *demo) rollBack(ctx context.Context) error {
	fmt.Fprintln(d.out, "\n2. Rollback. MariaDB takes the name Anonymous, but PostgreSQL refuses it.")
	fmt.Fprintln(d.out, "   The service answers", replaceAuthor(ctx, d.Link, d.address, author{1, "Anonymous"}))
	return d.expect(ctx, "Mary Shelley")
}

func (d *demo) crash(ctx context.Context) error {
	fmt.Fprintln(d.out, "\n3. Recovery. Both branches prepare. Then the service, PostgreSQL and the coordinator's leader are killed.")
	leader, err := d.Leader(ctx)
	if err != nil {
		return err
	}
	var failure error
	traced := xa.WithTrace(ctx, func(step xa.Step) {
		switch step {
		case xa.Prepared:
			d.service.Kill()
			d.PostgresServer.Kill()
			leader.Kill()
		case xa.PartFinished:
			fmt.Fprintln(d.out, "   A new leader has decided to commit, and MariaDB has. PostgreSQL starts again, but the service stays dead.")
			failure = d.PostgresServer.Start(ctx)
		}
	})
	err = replaceAuthor(traced, d.Link, d.address, author{1, "Octavia Butler"})
	if err := errors.Join(err, failure, d.Settle(ctx)); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "   The leader has found the service's branch and committed it. Nothing is left prepared.")
	return d.expect(ctx, "Octavia Butler")
}

// expect shows the tables, and checks them.
func (d *demo) expect(ctx context.Context, name string) error {
	ofPostgres, ofMariaDB, err := d.Column(ctx, "SELECT name FROM authors")
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, "   MariaDB: %q   PostgreSQL: %q\n", ofMariaDB, ofPostgres)
	if !slices.Equal(ofPostgres, []string{name}) || !slices.Equal(ofMariaDB, ofPostgres) {
		return fmt.Errorf("both should hold just %q", name)
	}
	return nil
}
