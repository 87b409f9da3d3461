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
	mux.Handle(n.atLeader(admin.Sessions, n.listSessions))
	mux.Handle(n.atLeader(admin.Verify, n.verify))
	mux.Handle(n.atLeader(admin.Suspend, n.command(&fb.CommandT{Suspend: true})))
	mux.Handle(n.atLeader(admin.Resume, n.command(&fb.CommandT{Resume: true})))
	mux.Handle(n.atLeader(admin.TransferLeader, n.transferLeader))
	mux.Handle(n.atLeader(admin.Upgrade, n.upgrade))
	mux.Handle(n.forCluster(admin.ChangeMembers, n.changeMembers))
	mux.Handle(n.forCluster(manage.GroupID, n.identifyGroup))
	mux.Handle(n.forCluster(manage.Groups, n.listGroups))
	mux.Handle(n.forCluster(manage.CreateGroup, n.changeGroup(n.createGroup)))
	mux.Handle(n.forCluster(manage.PlaceGroup, n.changeGroup(n.placeGroup)))
	mux.Handle(n.forCluster(manage.DropGroup, n.changeGroup(dropGroup)))
	mux.Handle(n.atTarget(admin.Snapshot, n.takeSnapshot))
	mux.Handle(n.atTarget(admin.ClearAlarms, n.clearAlarms))
	mux.Handle(n.atTarget(admin.Reference, n.becomeReference))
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
