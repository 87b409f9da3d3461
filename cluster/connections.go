package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rpc"
)

// serveConnection turns an HTTP request into a client's or a member's connection, and serves that until it ends.
func (n *Node) serveConnection(w http.ResponseWriter, r *http.Request) {
	request, refusal := conn.ParseRequest(r)
	role := access.Client
	if request.From != 0 || isRaft(conn.Endpoint(r.URL.Path)) {
		role = access.Member
	}
	principal, err := n.authorize(r, role)
	if err != nil {
		rpc.Fail(w, err)
		return
	}
	caller := machine.Caller{Name: principal}
	if request.From != 0 {
		caller = machine.Caller{Name: request.Principal, LeaderTask: request.LeaderTask}
	}
	var s subject
	m := n.member.Load()
	if refusal == nil {
		s, refusal = n.vet(r.Context(), m, request)
	}
	greeting := conn.Greeting{Members: n.addresses(), Leader: n.peers.Address(s.leader)}
	if m != nil {
		greeting.ClusterID = m.clusterID
	}
	if s.spec != nil {
		greeting.GroupID = s.spec.ID
	}
	if refusal == nil {
		refusal = n.port.upgrade(w, greeting, isRaft(request.Endpoint), func(socket net.Conn) { s.here.serve(request.Endpoint, socket, caller) })
	}
	if refusal != nil {
		conn.Refuse(w, greeting, refusal)
	}
}

// vet finds the group that a connection is for, and says why this member does not take it, if it does not.
func (n *Node) vet(ctx context.Context, m *member, request conn.Request) (subject, *conn.Refusal) {
	switch {
	case m == nil:
		_, err := n.running()
		return subject{}, conn.Refusef(conn.StatusNotReady, "%v", cmp.Or(err, errors.New("the member is starting")))
	case request.ClusterID != m.clusterID && (request.ClusterID != "" || isRaft(request.Endpoint)):
		return subject{}, conn.Refusef(conn.StatusOtherCluster, "this member belongs to cluster %s, not %.40q: check the address", m.clusterID, request.ClusterID)
	case isRaft(request.Endpoint) && request.Replica != m.replicaID:
		return subject{}, conn.Refusef(conn.StatusNotReady, "this is replica %d, not %d", m.replicaID, request.Replica)
	}
	s, err := n.subjectNamed(ctx, m, request.Group, request.GroupID)
	switch g := s.here; {
	case rpc.StatusOf(err) == http.StatusGone:
		return s, conn.Refusef(conn.StatusNoGroup, "%v", err)
	case err != nil:
		return s, conn.Refusef(conn.StatusNotReady, "%v", err)
	case g == nil && request.Endpoint == conn.StaleQuery:
		return s, conn.Refusef(conn.StatusNotReady, "member %d has no replica of the group %s", n.config.ID, s.spec.Name)
	case g == nil:
		return s, n.notLeading(s)
	case request.Endpoint == conn.Session && !g.ingress.Leading() && g.tooFewHaveRoom():
		return s, conn.Refusef(conn.StatusDiskFull, "%s", g.diskRefusal())
	case (request.Endpoint == conn.Session || request.Endpoint == conn.Query) && !g.ingress.Leading():
		return s, n.notLeading(s)
	case request.Endpoint == conn.StaleQuery && (g.replica.Unsound() != nil || g.replica.Hang() != nil):
		return s, conn.Refusef(conn.StatusNotReady, "member %d answers nothing: %v", n.config.ID, g.unfit())
	default:
		return s, nil
	}
}

func (g *group) serve(endpoint conn.Endpoint, socket net.Conn, caller machine.Caller) {
	switch endpoint {
	case conn.Session:
		g.ingress.ServeSession(socket, caller)
	case conn.Query:
		g.ingress.ServeQueries(socket, caller)
	case conn.StaleQuery:
		g.ingress.ServeStaleQueries(socket, caller)
	case conn.RaftMessages, conn.RaftSnapshot:
		g.member.host.Serve(endpoint, socket)
	}
}

func (n *Node) notLeading(s subject) *conn.Refusal {
	if s.leader == n.config.ID && s.here != nil {
		if unfit := s.here.unfit(); unfit != nil {
			return conn.Refusef(conn.StatusNotLeader, "member %d was elected but cannot lead: %v", s.leader, unfit)
		}
	}
	if s.leader != 0 && s.leader != n.config.ID {
		return conn.Refusef(conn.StatusNotLeader, "member %d leads, at %s%s", s.leader, n.peers.Address(s.leader), n.whyLeaderWaits(s))
	}
	if s.spec != nil {
		voters := manage.GroupOf(s.spec, 0).Voters
		return conn.Refusef(conn.StatusNotLeader, "the group %s has no leader yet; one needs a majority of its members, %v", s.spec.Name, voters)
	}
	return conn.Refusef(conn.StatusNotLeader, "there is no leader yet; one needs a majority of the members, with clocks that agree")
}

func (n *Node) whyLeaderWaits(s subject) string {
	name := catalog.DefaultName
	if s.spec != nil {
		name = s.spec.Name
	}
	if report := n.peers.Report(s.leader); report.Reachable && report.Group(name).Unfit != "" {
		return ", but " + report.Group(name).Unfit
	}
	return ""
}

func isRaft(endpoint conn.Endpoint) bool {
	return endpoint == conn.RaftMessages || endpoint == conn.RaftSnapshot
}
