package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

const verifyPollInterval = 50 * time.Millisecond

func (n *Node) adminRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle(admin.Status.Serve(n.clusterStatus))
	mux.Handle(atLeader(n, admin.Sessions, n.listSessions))
	mux.Handle(atLeader(n, admin.Verify, n.verify))
	mux.Handle(atLeader(n, admin.Suspend, n.command(&fb.CommandT{Suspend: true})))
	mux.Handle(atLeader(n, admin.Resume, n.command(&fb.CommandT{Resume: true})))
	mux.Handle(atLeader(n, admin.TransferLeader, n.transferLeader))
	mux.Handle(atLeader(n, admin.Upgrade, n.upgrade))
	mux.Handle(atLeader(n, admin.ChangeMembers, n.changeMembers))
	mux.Handle(atTarget(n, admin.Snapshot, n.takeSnapshot))
	mux.Handle(atTarget(n, admin.ClearAlarms, n.clearAlarms))
	mux.Handle(atTarget(n, admin.Reference, n.becomeReference))
	mux.HandleFunc("GET "+admin.BackupPath, n.serveBackup)
	return mux
}

func (n *Node) listSessions(_ context.Context, m *member, _ rpc.None) ([]admin.Session, error) {
	sessions, from := []admin.Session{}, m.ingress.Connections()
	err := m.replica.Read(func(state *machine.Machine) {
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

func (n *Node) command(command *fb.CommandT) func(context.Context, *member, rpc.None) (admin.Position, error) {
	return func(_ context.Context, m *member, _ rpc.None) (admin.Position, error) {
		// The second entry follows any that were in flight with the first.
		err := cmp.Or(m.ingress.Commit(command), m.ingress.Commit(nil))
		return admin.Position{Position: m.replica.Progress().Position}, err
	}
}

func (n *Node) transferLeader(ctx context.Context, m *member, to admin.Target) (_ admin.Target, err error) {
	if listed, ok := n.roster(m).ByID(to.Member); to.Member != 0 && !listed.Voter {
		if !ok {
			return to, fmt.Errorf("there is no member %d", to.Member)
		}
		return to, fmt.Errorf("member %d is not a voter, so it cannot lead", to.Member)
	}
	if to.Member != n.config.ID {
		to.Member, err = n.requestHandover(ctx, m, to.Member)
	}
	return to, err
}

func (n *Node) upgrade(ctx context.Context, m *member, wanted admin.Version) (admin.Upgraded, error) {
	n.peers.Refresh(ctx)
	from, highest, limiting := m.replica.Progress().Version, uint32(math.MaxUint32), uint64(0)
	for _, listed := range n.roster(m).Members {
		candidate := n.candidate()
		if report := n.peers.Report(listed.ID); listed.ID != n.config.ID && !report.Reachable {
			return admin.Upgraded{}, fmt.Errorf("member %d cannot be reached, so its binary is not known: start it, or remove it", listed.ID)
		} else if listed.ID != n.config.ID {
			candidate = report.Candidate
		}
		if candidate.MaxVersion < highest {
			highest, limiting = candidate.MaxVersion, listed.ID
		}
	}
	to := cmp.Or(wanted.Version, highest)
	switch {
	case to > highest:
		return admin.Upgraded{}, fmt.Errorf("the binary of member %d supports service versions only up to %d: restart it with a newer one", limiting, highest)
	case to < from:
		return admin.Upgraded{}, fmt.Errorf("the cluster runs service version %d, and a version never goes back", from)
	}
	if err := m.ingress.Commit(&fb.CommandT{UpgradeTo: to}); err != nil {
		return admin.Upgraded{}, err
	}
	if m.replica.Progress().Version < to {
		return admin.Upgraded{}, fmt.Errorf("the service's OnUpgrade panicked and was undone, so the version is still %d: the nodes' logs have the stack", from)
	}
	return admin.Upgraded{From: from, To: to}, nil
}

func (n *Node) verify(ctx context.Context, m *member, _ rpc.None) (results []admin.Verification, err error) {
	if err := m.ingress.Commit(&fb.CommandT{Verify: true}); err != nil {
		return nil, err
	}
	entry := m.replica.Progress().VerifyAt
	for pending := true; pending; {
		select {
		case <-time.After(verifyPollInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		cluster, _ := n.clusterStatus(ctx, rpc.None{}) // it does not fail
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

func (n *Node) takeSnapshot(m *member) (admin.Snapshotted, error) {
	err := m.compactor.Take()
	taken := m.replica.Progress().Snapshot
	return admin.Snapshotted{Position: taken.Position, Size: taken.Size}, err
}

func (n *Node) clearAlarms(m *member) (rpc.None, error) {
	m.clearedPanics.Store(m.replica.Progress().LeftOut)
	return rpc.None{}, m.guard.Clear()
}

func (n *Node) becomeReference(m *member) (admin.Position, error) {
	n.peers.Refresh(n.life)
	if _, voter := n.peers.Voters(); !voter {
		return admin.Position{}, errors.New("it is not a voter, so it cannot lead the others: pick a voter")
	}
	if sound := n.soundVoter(m); sound != 0 && m.replica.Fenced() {
		return admin.Position{}, fmt.Errorf("member %d is not fenced, so it is the reference, and the others heal from it", sound)
	}
	err := m.guard.Reinstate()
	return admin.Position{Position: m.replica.Progress().Position}, err
}

// serveBackup copies what is on disk, so the service does not pause.
func (n *Node) serveBackup(w http.ResponseWriter, r *http.Request) {
	m, err := n.running()
	if err != nil {
		rpc.Fail(w, err)
		return
	}
	if m.replica.Unsettled() != nil || m.replica.Hang() != nil || m.guard.Incident() != nil {
		if leader, _ := n.leader(m); leader != n.config.ID {
			n.forward(w, r, leader, nil)
			return
		}
	}
	release, err := n.readyForBackup(r.Context(), m)
	if err != nil {
		rpc.Fail(w, rpc.Errorf(http.StatusServiceUnavailable, "member %d cannot take a backup: %v", n.config.ID, err))
		return
	}
	defer release()
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := history.WriteBackup(impatient(w), m.clusterID, m.group.Stored, m.replica.Progress().Index, release); err != nil {
		n.log.Warn().Err(err).Msg("a backup was not finished")
		panic(http.ErrAbortHandler)
	}
}

// readyForBackup holds the snapshot and the log, once they add up to all that has been acknowledged.
func (n *Node) readyForBackup(ctx context.Context, m *member) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if m.group.CatchUp(ctx) != nil {
		return nil, errors.New("it has not caught up with a leader")
	}
	if err := m.replica.Unsettled(); err != nil {
		return nil, err
	}
	if m.replica.Progress().Repairs > m.compactor.StoredRepairs() {
		if err := m.compactor.Take(); err != nil {
			return nil, err
		}
	}
	return m.compactor.Hold(), nil
}
