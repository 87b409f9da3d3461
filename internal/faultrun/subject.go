package faultrun

import (
	"context"

	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/tableload"
	"github.com/lockstep/lockstep/internal/faultrun/workload"
)

// subject is a run's clients, and the end to which its cluster must come.
type subject interface {
	// Finish returns once the clients have their last answers.
	Finish(ctx context.Context) error
	// settle then waits until the cluster is at rest, and has its replicas compared.
	settle(ctx context.Context, history *check.History) error
	Close()
}

func (w *world) startSubject(ctx context.Context, history *check.History) (subject, error) {
	if w.tablets {
		load, err := tableload.Start(ctx, w.seed, w.addresses, history)
		return tabletStore{load, w}, err
	}
	load, err := workload.Start(ctx, w.seed, w.addresses, history)
	return oneLedger{load, w}, err
}

// oneLedger is the ledger service, in the default group.
type oneLedger struct {
	*workload.Workload

	world *world
}

func (l oneLedger) settle(ctx context.Context, history *check.History) error {
	return poll(ctx, func() error {
		v, err := l.world.awaitSettled(ctx)
		if err == nil {
			history.Verified, err = l.world.compare(ctx, v, "")
		}
		return err
	})
}
