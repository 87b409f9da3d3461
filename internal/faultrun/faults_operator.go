package faultrun

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/membership"
)

const (
	commandTimeout = 700 * time.Millisecond
	// minVoters is the fewest that can lose one's data.
	minVoters  = 3
	maxMembers = 5
)

// snapshotAt returns how many of the members took one.
func (s *strike) snapshotAt(nodes []*node) int64 {
	ctx, cancel := context.WithTimeout(s.ctx, commandTimeout/2)
	defer cancel()
	var taken atomic.Int64
	var asking sync.WaitGroup
	for _, n := range nodes {
		if s.tablets {
			asking.Go(func() { s.snapshotGroups(ctx, n) })
		}
		asking.Go(func() {
			if _, err := admin.Snapshot.Call(ctx, s.rpc, n.direct, admin.Target{}); err == nil {
				taken.Add(1)
			}
		})
	}
	asking.Wait()
	return taken.Load()
}

func (s *strike) snapshotGroups(ctx context.Context, n *node) {
	status, _ := s.statusOf(ctx, n) // a member that is down has none
	var asking sync.WaitGroup
	for name := range status.Groups {
		asking.Go(func() {
			_, _ = manage.With(admin.Snapshot, manage.GroupQuery, name).Call(ctx, s.rpc, n.direct, admin.Target{})
		})
	}
	asking.Wait()
}

func (s *strike) snapshot() {
	nodes := s.victims()
	s.announce("%v", nodes)
	s.countIf(s.snapshotAt(nodes) > 0)
	time.Sleep(s.length / 2)
}

func (s *strike) transferTo(asked *node, heir uint64) bool {
	ctx, cancel := context.WithTimeout(s.ctx, commandTimeout)
	defer cancel()
	_, err := admin.TransferLeader.Call(ctx, s.rpc, asked.direct, admin.Target{Member: heir})
	return err == nil
}

func (s *strike) transferLeader() {
	members, _ := s.shuffled()
	heir := pick(s.rand, 0, members[1].id)
	s.announce("to %d", heir)
	s.countIf(s.transferTo(pick(s.rand, members...), heir))
	time.Sleep(s.length / 2)
}

func (s *strike) addOrRemove() {
	s.changeMembers(func(roster *membership.Roster, leaver membership.Member) manage.Change {
		if len(roster.Members) >= maxMembers && leaver.Voter && roster.Voters() <= minVoters {
			leaver = roster.Members[slices.IndexFunc(roster.Members, func(m membership.Member) bool { return !m.Voter })]
		}
		if spare := !leaver.Voter || roster.Voters() > minVoters; spare && (len(roster.Members) >= maxMembers || s.rand.IntN(3) > 0) {
			return manage.Change{Action: manage.Remove, Member: leaver.ID}
		}
		return manage.Change{Action: manage.Add, Standby: s.rand.IntN(4) == 0}
	})
}

func (s *strike) replace() {
	s.changeMembers(func(_ *membership.Roster, leaver membership.Member) manage.Change {
		return manage.Change{Action: manage.Replace, Old: leaver.ID}
	})
}

// changeMembers begins a change once the last has ended, and leaves it to meet the next faults.
// After a command whose outcome is not known it makes no more, since two could leave too few voters.
func (s *strike) changeMembers(decide func(roster *membership.Roster, leaver membership.Member) manage.Change) {
	if !s.changing.TryLock() {
		s.last()
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, commandTimeout)
	defer cancel()
	v, err := s.awaitSettled(ctx)
	if err != nil {
		s.changing.Unlock()
		return
	}
	roster := v.roster()
	for _, n := range s.all() {
		n.listedIn.Store(roster.Version)
	}
	leader, _ := roster.ByID(v.leader().id)
	change := decide(roster, pick(s.rand, leader, pick(s.rand, roster.Members...)))
	if err = s.command(change); err != nil {
		s.diary.note("  %v", err)
		return
	}
	s.changing.Unlock()
	s.countIf(true)
	s.diary.count(fmt.Sprintf("%smember %s", effectPrefix, change.Action))
}

func (s *strike) command(change manage.Change) error {
	all := s.all()
	if leaver := change.Member + change.Old; leaver != 0 {
		all[leaver-1].removed.Store(true)
	}
	if change.Action != manage.Remove {
		joiner, err := s.prepare(all)
		if err == nil {
			err = s.start(joiner, s.members())
		}
		if err != nil {
			return err
		}
		change.Member, change.Address = joiner.id, joiner.address
	}
	s.announce("%+v", change)
	ctx, cancel := context.WithTimeout(s.ctx, 2*commandTimeout)
	defer cancel()
	return poll(ctx, func() error {
		_, err := admin.ChangeMembers.Call(ctx, s.rpc, pick(s.rand, s.members()...).direct, change)
		return err
	})
}

// retireUnlisted ends the members that have left, which would otherwise be restarted for ever.
func (w *world) retireUnlisted(roster *membership.Roster) {
	for _, n := range w.members() {
		if _, listed := roster.ByID(n.id); !listed && n.removed.Load() && roster.Version > n.listedIn.Load() {
			n.gone.Store(true)
			n.Kill()
		}
	}
}
