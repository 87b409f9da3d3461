// Package recovery is the coordinator's leader task. It finishes the parts that participants
// leave prepared, and checks in the databases that every decision was carried out.
//
// A database's answer to a commit proves nothing: MariaDB can say OK and commit nothing, and
// both databases give one error for "already committed" and "rolled back by hand". So each
// part inserts a marker row, which is visible exactly if the part committed. The order is:
//
//  1. See the marker.
//  2. Make a synced write, since a commit can be visible before it is durable.
//  3. Record the outcome with the coordinator.
//  4. Delete the marker.
//  5. Record that. Only now may the coordinator forget the decision.
//
// A crash anywhere repeats a step. A deposed leader's task may still run, but its session
// is closed, and what it does in a database follows decisions that never change.
package recovery

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
)

const (
	// sweepPause is also the least time that a participant gets to finish by itself.
	// It exceeds the 100 ms for which MariaDB caches its list of transactions, and the
	// jitter keeps two sweepers of one server from always spoiling that for each other.
	sweepPause   = 200 * time.Millisecond
	sweepJitter  = 100 * time.Millisecond
	sweepTimeout = 30 * time.Second
)

// store is what recovery needs of a database. It takes only valid ids, and may return any text as one.
type store interface {
	// register makes the tables, and returns the name that the database has for this cluster: name, if it had none.
	register(ctx context.Context, prefix, name string) (string, error)
	prepared(ctx context.Context) ([]protocol.PartID, error)
	// finish tries to carry out verdicts. It returns why it could not, for some; the absence of a problem proves nothing.
	finish(ctx context.Context, verdicts map[protocol.PartID]protocol.Decision) (problems map[protocol.PartID]string, err error)
	// markers returns the visible markers that begin with prefix.
	markers(ctx context.Context, prefix string) ([]protocol.PartID, error)
	// outcome is what became of a part that was once prepared: undecided while the database holds it.
	outcome(ctx context.Context, id protocol.PartID) (protocol.Decision, error)
	// sync makes durable all that has been seen.
	sync(ctx context.Context, prefix string) error
	deleteMarkers(ctx context.Context, ids []protocol.PartID) error
	close()
}

// Run sweeps each database by itself until ctx or the session ends. It logs to ctx's logger.
func Run(ctx context.Context, c *client.Client, databases []Database) error {
	var sweepers sync.WaitGroup
	for _, database := range databases {
		s := &sweeper{
			client: c, name: database.Name, prefix: protocol.Prefix(c.ClusterID()),
			log: zerolog.Ctx(ctx).With().Str("database", database.Name).Logger(),
		}
		sweepers.Go(func() { s.run(ctx, database) })
	}
	sweepers.Go(func() { watchUnswept(ctx, c, databases) })
	sweepers.Wait()
	return c.Err()
}

func (s *sweeper) run(ctx context.Context, database Database) {
	var err error
	if s.store, err = database.open(ctx); err != nil {
		s.log.Error().Err(err).Msg("recovery cannot use this database")
		return
	}
	defer s.store.close()
	for failing := ""; ; {
		bounded, cancel := context.WithTimeout(ctx, sweepTimeout)
		err := s.sweep(bounded)
		cancel()
		select {
		case <-ctx.Done():
			return
		case <-s.client.Done():
			return
		case <-time.After(sweepPause + rand.N(sweepJitter)):
		}
		switch {
		case err != nil && err.Error() != failing:
			s.log.Error().Err(err).Msg("recovery is failing, and keeps trying")
			failing = err.Error()
		case err == nil && failing != "":
			s.log.Info().Msg("recovery works again")
			failing = ""
		}
	}
}

func verb(verdict protocol.Decision) string {
	if verdict == protocol.Commit {
		return "COMMIT"
	}
	return "ROLLBACK"
}

// outcomeOf reads a search for the marker of a part that has ended.
func outcomeOf(found []protocol.PartID, err error) (protocol.Decision, error) {
	switch {
	case err != nil:
		return protocol.Undecided, err
	case len(found) > 0:
		return protocol.Commit, nil
	default:
		return protocol.Abort, nil
	}
}
