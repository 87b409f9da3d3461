package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

const (
	// The demo's auction lasts for firstDuration. On a machine so slow that it
	// closes before the failover is over, the demo doubles that and begins again.
	firstDuration = 6 * time.Second
	lastDuration  = 48 * time.Second
	// demoPatience is how long everything but the auction itself may take.
	demoPatience = 90 * time.Second
)

// errTooSlow is no fault of the cluster's: the story did not fit in the auction.
var errTooSlow = errors.New("the auction closed before there were bids on both sides of the failover")

// demo is one telling of the story.
type demo struct {
	out     io.Writer
	began   time.Time
	nodes   nodes
	clients []*client.Client
}

func runDemo(cmd *cobra.Command) error {
	// A closed pipe must not cut the cleaning up short. Nor is it an interrupt, as a killed node's socket gives the same signal.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	for duration := firstDuration; ; duration *= 2 {
		err := runDemoOnce(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr(), duration)
		if ctx.Err() != nil {
			return errors.New("the demo was interrupted")
		}
		if !worthRetrying(err, duration) {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "\nThis machine is busy: %v. Once more, with a longer one.\n\n", err)
	}
}

func worthRetrying(err error, duration time.Duration) bool {
	return errors.Is(err, errTooSlow) && duration < lastDuration
}

func runDemoOnce(parent context.Context, out, logs io.Writer, duration time.Duration) (err error) {
	limit := duration + demoPatience
	ctx, cancel := context.WithTimeoutCause(parent, limit, fmt.Errorf("the demo did not finish in %v", limit))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	d := &demo{out: out, began: time.Now()}
	if d.nodes, err = newNodes(fail); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if err = d.tell(ctx, duration); err != nil && parent.Err() == nil && !worthRetrying(err, duration) {
		d.nodes.printLogs(logs)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return err
}

// tell is the story. Each claim is checked before it is printed.
func (d *demo) tell(ctx context.Context, duration time.Duration) error {
	house, err := d.startCluster(ctx)
	if err != nil {
		return err
	}
	sale, err := d.openSale(ctx, house, duration)
	if err != nil {
		return err
	}
	if err := sale.run(ctx); err != nil {
		return err
	}
	if err := sale.check(); err != nil {
		return err
	}
	result := sale.result()
	d.say("The timer closes the auction, %v after its end.", sale.closeDelay().Round(time.Microsecond))
	d.say("%d bids were accepted: %d before the kill, %d in flight and %d after. The watcher saw each once, in order.",
		result.Bids, sale.count(beforeKill), sale.count(acrossKill), sale.count(afterKill))

	if err := d.nodes.Start(sale.victim); err != nil {
		return err
	}
	d.say("Node %d restarts from its own disk, and catches up.", sale.victim)
	if err := d.compareReplicas(ctx, house, sale.auction, result); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "\nThe winner is %s, at %d. All three replicas agree.\n", sale.nameOf(result.Winner), result.Price)
	return nil
}

func (d *demo) startCluster(ctx context.Context) (remote.House, error) {
	for id := uint64(1); id <= nodeCount; id++ {
		if err := d.nodes.Start(id); err != nil {
			return remote.House{}, err
		}
		d.say("Node %d starts at %s, as process %d.", id, d.nodes.Address(id), d.nodes.PID(id))
	}
	house, err := d.dial(ctx)
	if err != nil {
		return house, err
	}
	leader, err := d.nodes.at(house.Client.Leader())
	if err != nil {
		return house, err
	}
	d.say("They elect node %d.", leader)
	return house, nil
}

// compareReplicas waits until each node has closed the auction, and checks that
// its own copy is the auction as created, with the result that the watcher saw.
func (d *demo) compareReplicas(ctx context.Context, house remote.House, created *schema.AuctionT, result *schema.UpdateT) error {
	want := *created
	want.Status, want.Price, want.Bids, want.Revision = result.Status, result.Price, result.Bids, result.Revision
	want.Winner, want.LastUpdate = result.Winner, result.LastUpdate
	for id := uint64(1); id <= nodeCount; id++ {
		got, err := awaitClosed(ctx, house, d.nodes.Address(id))
		if err != nil {
			return fmt.Errorf("node %d: %w", id, err)
		}
		if *got != want {
			return fmt.Errorf("node %d holds %+v, not %+v", id, *got, want)
		}
		d.say("Node %d says: %v, %d bids, won by participant %d at %d.", id, got.Status, got.Bids, got.Winner, got.Price)
	}
	return nil
}

func awaitClosed(ctx context.Context, house remote.House, address string) (*schema.AuctionT, error) {
	for {
		auctions, err := house.Auctions(ctx, client.StaleAt(address))
		if err != nil {
			return nil, err
		}
		if len(auctions) > 0 && auctions[0].Status == schema.StatusCLOSED {
			return auctions[0], nil
		}
		if err := pause(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// dial opens a session, which lasts until the demo closes.
func (d *demo) dial(ctx context.Context) (remote.House, error) {
	c, err := client.Dial(ctx, d.nodes.Addresses(), client.WithSessionTimeout(demoPatience))
	if err == nil {
		d.clients = append(d.clients, c)
	}
	return remote.House{Client: c}, err
}

func (d *demo) say(format string, args ...any) {
	fmt.Fprintf(d.out, "%5.1fs  %s\n", time.Since(d.began).Seconds(), fmt.Sprintf(format, args...))
}

func (d *demo) close() error {
	var closing sync.WaitGroup // together, since each waits a while for a broken cluster
	for _, c := range d.clients {
		closing.Go(func() { _ = c.Close() }) // the session is about to go with its cluster
	}
	closing.Wait()
	return d.nodes.Close()
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
