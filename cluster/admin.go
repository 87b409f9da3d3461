package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

const verifyPollInterval = 50 * time.Millisecond

func (n *Node) adminRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(admin.Status.Pattern(), n.serveClusterStatus)
	mux.Handle(atLeader(n, admin.Sessions, n.listSessions))
	mux.Handle(atLeader(n, admin.Verify, n.verify))
	mux.Handle(atLeader(n, admin.Suspend, n.command(&fb.CommandT{Suspend: true})))
	mux.Handle(atLeader(n, admin.Resume, n.command(&fb.CommandT{Resume: true})))
	mux.Handle(atLeader(n, admin.TransferLeader, n.transferLeader))
	mux.Handle(atLeader(n, admin.Upgrade, n.upgrade))
	mux.Handle(forCluster(n, admin.ChangeMembers, n.changeMembers))
	mux.Handle(forCluster(n, manage.GroupID, n.identifyGroup))
	mux.Handle(forCluster(n, manage.Groups, n.listGroups))
	mux.Handle(forCluster(n, manage.CreateGroup, n.changeGroup(n.createGroup)))
	mux.Handle(forCluster(n, manage.PlaceGroup, n.changeGroup(n.placeGroup)))
	mux.Handle(forCluster(n, manage.DropGroup, n.changeGroup(dropGroup)))
	mux.Handle(atTarget(n, admin.Snapshot, n.takeSnapshot))
	mux.Handle(atTarget(n, admin.ClearAlarms, n.clearAlarms))
	mux.Handle(atTarget(n, admin.Reference, n.becomeReference))
	mux.HandleFunc("GET "+admin.BackupPath, n.serveBackup)
	return mux
}

// title names a group in a sentence. The default one is the cluster, until there are others.
func (g *group) title() string {
	switch {
	case !g.isDefault():
		return "the group " + g.spec.Name
	case len(g.node.catalog.Load().Groups) > 0:
		return "the default group"
	default:
		return "the cluster"
	}
}

// ofGroup is empty for the default group, whose voters are the cluster's.
func (g *group) ofGroup() string {
	if g.isDefault() {
		return ""
	}
	return " of " + g.title()
}

func (n *Node) listSessions(_ context.Context, g *group, _ rpc.None) ([]admin.Session, error) {
	sessions, from := []admin.Session{}, g.ingress.Connections()
	err := g.replica.Read(func(state *machine.Machine) {
		for s := range state.AllSessions() {
			reason, _ := s.Closed()
			row := admin.Session{
				ID: s.ID(), Principal: s.Name, LeaderTask: s.LeaderTask, Timeout: s.Timeout(), From: from[s.ID()],
				Closed: string(reason), Requests: s.Results().Count(), Unacknowledged: s.Results().Len(),
			}
			for range s.Streams() {
				row.Streams++
			}
			sessions = append(sessions, row)
		}
	})
	return sessions, err
}

func (n *Node) command(command *fb.CommandT) func(context.Context, *group, rpc.None) (admin.Position, error) {
	return func(_ context.Context, g *group, _ rpc.None) (admin.Position, error) {
		// The second entry follows any that were in flight with the first.
		err := cmp.Or(g.ingress.Commit(command), g.ingress.Commit(nil))
		return admin.Position{Position: g.replica.Progress().Position}, err
	}
}

func (n *Node) transferLeader(ctx context.Context, g *group, to admin.Target) (_ admin.Target, err error) {
	if to.Member != 0 && !slices.ContainsFunc(g.seats(), func(seat membership.Member) bool { return seat.ID == to.Member && seat.Voter }) {
		if _, listed := n.roster().ByID(to.Member); !listed {
			return to, fmt.Errorf("there is no member %d", to.Member)
		}
		return to, fmt.Errorf("member %d is not a voter%s, so it cannot lead", to.Member, g.ofGroup())
	}
	if to.Member != n.config.ID {
		to.Member, err = g.requestHandover(ctx, heir{member: to.Member, chosen: true})
	} else {
		g.chosenTerm.Store(g.termLed())
	}
	return to, err
}

func (n *Node) upgrade(ctx context.Context, g *group, wanted admin.Version) (admin.Upgraded, error) {
	n.peers.Refresh(ctx)
	from, highest, limiting := g.replica.Progress().Version, uint32(math.MaxUint32), uint64(0)
	for _, listed := range n.roster().Members { // any of them may come to have a replica
		candidate := n.candidate()
		if report := n.peers.Report(listed.ID); listed.ID != n.config.ID && !report.Reachable {
			return admin.Upgraded{}, fmt.Errorf("member %d cannot be reached, so its binary is not known: start it, or remove it", listed.ID)
		} else if listed.ID != n.config.ID {
			candidate = report.Candidate
		}
		if versions, known := candidate.AllKinds()[g.spec.Kind]; known && versions.Max < highest {
			highest, limiting = versions.Max, listed.ID
		}
	}
	to := cmp.Or(wanted.Version, highest)
	switch {
	case to > highest:
		return admin.Upgraded{}, fmt.Errorf("the binary of member %d supports service versions only up to %d: restart it with a newer one", limiting, highest)
	case to < from:
		return admin.Upgraded{}, fmt.Errorf("%s runs service version %d, and a version never goes back", g.title(), from)
	}
	if err := g.ingress.Commit(&fb.CommandT{UpgradeTo: to}); err != nil {
		return admin.Upgraded{}, err
	}
	if g.replica.Progress().Version < to {
		return admin.Upgraded{}, fmt.Errorf("the service's OnUpgrade panicked and was undone, so the version is still %d: the nodes' logs have the stack", from)
	}
	return admin.Upgraded{From: from, To: to}, nil
}

func (n *Node) verify(ctx context.Context, g *group, _ rpc.None) (results []admin.Verification, err error) {
	if err := g.ingress.Commit(&fb.CommandT{Verify: true}); err != nil {
		return nil, err
	}
	entry := g.replica.Progress().VerifyAt
	for pending := true; pending; {
		select {
		case <-time.After(verifyPollInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		cluster := n.clusterStatus(ctx, g.placement())
		results, pending = nil, false
		for _, row := range cluster.Members {
			result, done := verification(row.Status, entry)
			result.Member = row.ID
			results, pending = append(results, result), pending || !done
		}
	}
	return results, nil
}

func verification(status *peers.Status, entry uint64) (result admin.Verification, done bool) {
	switch {
	case status == nil || !status.Running:
		result.Error = "it is not running, or cannot be reached"
	case status.Verified != nil && status.Verified.Entry == entry && status.Verified.Pending:
		return result, false
	case status.Verified != nil && status.Verified.Entry == entry:
		result.Verified = *status.Verified
	case status.Fenced || status.Hung:
		result.Error = status.Unfit
	case status.Audit.Checked > entry:
		result.Error = "it passed that position by a restart, a snapshot or another request: try again"
	default:
		return result, false
	}
	return result, true
}

func (n *Node) takeSnapshot(g *group) (admin.Snapshotted, error) {
	err := g.compactor.Take()
	taken := g.replica.Progress().Snapshot
	return admin.Snapshotted{Position: taken.Position, Size: taken.Size}, err
}

func (n *Node) clearAlarms(g *group) (rpc.None, error) {
	g.clearedPanics.Store(g.replica.Progress().LeftOut)
	return rpc.None{}, g.guard.Clear()
}

func (n *Node) becomeReference(g *group) (admin.Position, error) {
	n.peers.Refresh(n.life)
	if _, voter := g.voters(); !voter {
		return admin.Position{}, fmt.Errorf("it is not a voter%s, so it cannot lead the others: pick a voter", g.ofGroup())
	}
	if sound := g.soundVoter(); sound != 0 && g.replica.Fenced() {
		return admin.Position{}, fmt.Errorf("member %d is not fenced, so it is the reference, and the others heal from it", sound)
	}
	err := g.guard.Reinstate()
	return admin.Position{Position: g.replica.Progress().Position}, err
}
