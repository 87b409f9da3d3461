package recovery

import (
	"context"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// Store lets a test act as recovery at a moment of its choosing.
type Store struct{ store }

func (d Database) Open(ctx context.Context) (Store, error) {
	s, err := d.open(ctx)
	return Store{s}, err
}

func (s Store) Close() { s.close() }

func (s Store) Register(ctx context.Context, prefix, name string) (string, error) {
	return s.register(ctx, prefix, name)
}

func (s Store) Finish(ctx context.Context, verdicts map[protocol.PartID]protocol.Decision) (map[protocol.PartID]string, error) {
	return s.finish(ctx, verdicts)
}

func (s Store) Outcome(ctx context.Context, id protocol.PartID) (protocol.Decision, error) {
	return s.outcome(ctx, id)
}

func (s Store) DeleteMarkers(ctx context.Context, ids []protocol.PartID) error {
	return s.deleteMarkers(ctx, ids)
}
