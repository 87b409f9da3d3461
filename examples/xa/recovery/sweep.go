package recovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
)

const lostProblem = "the server holds its locks but does not list it as prepared; if that lasts, restart the server"

type partSet map[protocol.PartID]bool

// sweeper recovers one database.
type sweeper struct {
	client       *client.Client
	store        store
	log          zerolog.Logger
	name, prefix string
	registered   bool
	reached      bool // ever
	warned       bool // of the other clusters' parts that are prepared now

	// What the last sweep saw. Only what two sweeps see in a row is looked into.
	prepared, marked, unmarked partSet
	problems                   map[protocol.PartID]string
}

func (s *sweeper) sweep(ctx context.Context) (err error) {
	defer func() { s.registered = err == nil }() // after a failure, another server may be at the address
	if !s.registered {
		name, err := s.store.register(ctx, s.prefix, s.name)
		if err != nil {
			return err
		}
		if name != s.name {
			return fmt.Errorf("this database is already registered as %q: give it that name, on every node", name)
		}
		if !s.reached {
			s.reached = true
			s.log.Info().Msg("recovery has registered the database")
		}
	}
	if err := s.finishPrepared(ctx); err != nil {
		return err
	}
	return s.verify(ctx)
}

// finishPrepared never stops looking, since a slow participant can prepare long after an abort.
func (s *sweeper) finishPrepared(ctx context.Context) error {
	listed, err := s.store.prepared(ctx)
	if err != nil {
		return err
	}
	s.warnOfOthers(listed)
	verdicts, err := s.verdicts(ctx, s.lingering(listed, &s.prepared))
	if err != nil || len(verdicts) == 0 {
		s.problems = nil
		return err
	}
	problems, err := s.store.finish(ctx, verdicts)
	if err != nil {
		return err
	}
	for id, verdict := range verdicts {
		if problem := problems[id]; problem == "" {
			s.log.Info().Str("part", string(id)).Str("decision", string(verdict)).Msg("recovering a part that was left prepared")
		} else if problem != s.problems[id] {
			s.log.Warn().Str("part", string(id)).Str("problem", problem).Msg("a part cannot be finished yet")
		}
	}
	s.problems = problems
	return nil
}

// warnOfOthers names a lingering part of another Lockstep cluster, which may be gone.
func (s *sweeper) warnOfOthers(listed []protocol.PartID) {
	first := slices.IndexFunc(listed, func(id protocol.PartID) bool {
		_, _, database, ok := id.Split()
		return ok && database == s.name && s.prepared[id] && !strings.HasPrefix(string(id), s.prefix)
	})
	if first >= 0 && !s.warned {
		s.log.Warn().Str("part", string(listed[first])).
			Msg("another cluster has left parts prepared, with their locks: if it is gone, finish them by hand")
	}
	s.warned = first >= 0
}

// lingering returns those of ids that are ours and were in last, and replaces last.
func (s *sweeper) lingering(ids []protocol.PartID, last *partSet) (old []protocol.PartID) {
	now := make(partSet, len(ids))
	for _, id := range ids {
		now[id] = true
		if !(*last)[id] {
			continue
		}
		if _, _, database, ok := id.Split(); ok && database == s.name && strings.HasPrefix(string(id), s.prefix) {
			old = append(old, id)
		}
	}
	*last = now
	return old
}

// verdicts leaves out the undecided. The query is linearizable, so a transaction
// that it does not know is one that can no longer commit.
func (s *sweeper) verdicts(ctx context.Context, ids []protocol.PartID) (map[protocol.PartID]protocol.Decision, error) {
	verdicts := map[protocol.PartID]protocol.Decision{}
	for page := range slices.Chunk(ids, protocol.PageSize) {
		ask := protocol.Request{Op: protocol.OpVerdicts, Parts: page}
		answers, err := protocol.Decode[[]protocol.Decision](s.client.Query(ctx, ask.Encode()))
		if err != nil {
			return nil, err
		}
		for i, verdict := range answers {
			if verdict != protocol.Undecided {
				verdicts[page[i]] = verdict
			}
		}
	}
	return verdicts, nil
}

// verify compares the markers with the decisions.
func (s *sweeper) verify(ctx context.Context) error {
	markers, err := s.store.markers(ctx, s.prefix)
	if err != nil {
		return err
	}
	strays, err := s.verdicts(ctx, s.lingering(markers, &s.marked))
	if err != nil {
		return err
	}
	var reports []protocol.Report
	for id, verdict := range strays {
		if verdict == protocol.Abort {
			reports = append(reports, protocol.Report{ID: id, Outcome: protocol.Commit})
		}
	}
	if err := s.record(ctx, reports); err != nil {
		return err
	}

	unmarked := partSet{}
	for ask := (protocol.Request{Op: protocol.OpPending, Database: s.name}); ; {
		duties, err := protocol.Decode[[]protocol.Duty](s.client.Query(ctx, ask.Encode()))
		if err == nil {
			err = s.discharge(ctx, duties, unmarked)
		}
		if err != nil || len(duties) < protocol.PageSize {
			s.unmarked = unmarked
			return err
		}
		ask.After = string(duties[len(duties)-1].ID)
	}
}

// discharge finds the outcomes of duties, and adds to unmarked those that have no marker.
func (s *sweeper) discharge(ctx context.Context, duties []protocol.Duty, unmarked partSet) error {
	var reports []protocol.Report
	for _, duty := range duties {
		if duty.Outcome == protocol.Commit || s.marked[duty.ID] {
			reports = append(reports, protocol.Report{ID: duty.ID, Outcome: protocol.Commit})
			continue
		}
		if unmarked[duty.ID] = true; !s.unmarked[duty.ID] {
			continue
		}
		outcome, err := s.store.outcome(ctx, duty.ID)
		if err != nil {
			return err
		}
		report := protocol.Report{ID: duty.ID, Outcome: outcome, Cleared: outcome == protocol.Abort}
		if outcome == protocol.Undecided && s.prepared[duty.ID] {
			report.Problem = cmp.Or(s.problems[duty.ID], duty.Problem)
		} else if outcome == protocol.Undecided {
			report.Problem = lostProblem
		}
		if outcome != protocol.Undecided || report.Problem != duty.Problem {
			reports = append(reports, report)
		}
	}
	return s.record(ctx, reports)
}

// record is steps 2 to 5 of the package's comment.
func (s *sweeper) record(ctx context.Context, reports []protocol.Report) error {
	for page := range slices.Chunk(reports, protocol.PageSize) {
		if err := s.store.sync(ctx, s.prefix); err != nil {
			return err
		}
		if err := s.confirm(ctx, page); err != nil {
			return err
		}
	}
	return nil
}

func (s *sweeper) confirm(ctx context.Context, reports []protocol.Report) error {
	if _, err := s.client.Call(ctx, protocol.Request{Op: protocol.OpReport, Reports: reports}.Encode()); err != nil {
		return err
	}
	var ids []protocol.PartID
	var cleared []protocol.Report
	for _, report := range reports {
		if report.Outcome == protocol.Commit {
			ids, cleared = append(ids, report.ID), append(cleared, protocol.Report{ID: report.ID, Cleared: true})
		}
	}
	if len(ids) == 0 {
		return nil
	}
	if err := s.store.deleteMarkers(ctx, ids); err != nil {
		return err
	}
	_, err := s.client.Call(ctx, protocol.Request{Op: protocol.OpReport, Reports: cleared}.Encode())
	return err
}
