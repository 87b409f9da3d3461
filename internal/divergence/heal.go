package divergence

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/internal/machine"
)

// Healing waits twice as long each time, within these bounds, until a calm spell.
const (
	firstBackoff = time.Second
	lastBackoff  = time.Minute
	calmSpell    = 10 * time.Minute
)

func (g *Guard) fence(span machine.Span) error {
	g.config.Replica.Fence()
	next, incident := *g.record.Load(), Incident{Span: span, Count: 1}
	if next.Incident != nil {
		incident.Count += next.Incident.Count
	}
	next.Fenced, next.Incident = true, &incident
	if time.Since(g.healedAt) > calmSpell {
		g.backoff = 0
	} else {
		g.backoff = min(max(2*g.backoff, firstBackoff), lastBackoff)
	}
	g.healAfter = time.Now().Add(g.backoff)
	g.config.Log.Error().Uint64("first", span.First).Uint64("last", span.Last).
		Msgf("DIVERGENCE: the outputs of member %d differed from the cluster's %v, so it is fenced until it has been rebuilt; the service is not deterministic", g.config.Member, span)
	if err := g.save(next); err != nil {
		return err
	}
	if g.config.Fenced != nil {
		g.config.Fenced(incident)
	}
	return nil
}

func (g *Guard) heal(ctx context.Context) {
	if time.Now().Before(g.healAfter) {
		return
	}
	state, err := g.config.Fetch(ctx)
	if err != nil && g.mayRecheck {
		if g.mayRecheck = false; g.config.Replica.Recheck() {
			g.repaired("this member now reproduces the outputs that the log recorded, so it is no longer fenced")
			return
		}
	}
	if err != nil {
		g.healAfter = time.Now().Add(calmInterval)
		g.config.Log.Debug().Err(err).Msg("cannot fetch the leader's state")
		return
	}
	if err := g.config.Replica.Adopt(state); err != nil {
		g.healAfter = time.Now().Add(lastBackoff)
		g.config.Log.Error().Err(err).Msg("cannot use the leader's state")
		return
	}
	g.repaired("rebuilt the service from the leader's state")
}

func (g *Guard) repaired(how string) {
	progress := g.config.Replica.Progress()
	g.mayRecheck = false
	g.healedAt, g.repairs = time.Now(), progress.Repairs
	g.config.Log.Info().Uint64("position", progress.Position).Msg(how)
}

// Reinstate makes a fenced replica's own state the reference.
func (g *Guard) Reinstate() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.config.Replica.Fenced() {
		return errors.New("the member is not fenced")
	}
	if err := g.config.Replica.Reinstate(); err != nil {
		return err
	}
	g.upheld = g.config.Replica.Progress().Audit.Dispute
	g.repaired("an operator made this member's state the reference")
	return nil
}

// Clear forgets the incident, and lets a fenced replica heal at once.
func (g *Guard) Clear() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := *g.record.Load()
	next.Incident, g.healAfter, g.backoff = nil, time.Time{}, 0
	return g.save(next)
}
