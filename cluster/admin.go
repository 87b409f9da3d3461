package cluster

import (
	"cmp"
	"context"
	"net/http"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/rpc"
)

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

func (n *Node) command(command *fb.CommandT) func(context.Context, *group, rpc.None) (admin.Position, error) {
	return func(_ context.Context, g *group, _ rpc.None) (admin.Position, error) {
		// The second entry follows any that were in flight with the first.
		err := cmp.Or(g.ingress.Commit(command), g.ingress.Commit(nil))
		return admin.Position{Position: g.replica.Progress().Position}, err
	}
}

func (n *Node) takeSnapshot(g *group) (admin.Snapshotted, error) {
	err := g.compactor.Take()
	taken := g.replica.Progress().Snapshot
	return admin.Snapshotted{Position: taken.Position, Size: taken.Size}, err
}
