package cluster

import (
	"cmp"
	"errors"
	"net"
	"net/http"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/metrics"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (n *Node) routes() http.Handler {
	members := http.NewServeMux()
	members.Handle(peers.Exchange.Serve(n.serveExchange))
	members.Handle(catchUp.Serve(n.serveCatchUp))
	members.HandleFunc("POST "+statePath, n.serveState)
	status := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { rpc.Reply(w, n.status()) })

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", n.serveHealth)
	mux.Handle("GET /lockstep/dashboard/", n.dashboard())
	mux.HandleFunc("GET /readyz", n.serveReadiness)
	mux.Handle("GET /metrics", n.only(access.Client, n.metrics.Handler()))
	mux.Handle("GET "+peers.StatusPath, n.only(access.Admin, status))
	mux.Handle("/lockstep/admin/", n.only(access.Admin, sameOrigin(n.adminRoutes())))
	mux.Handle("GET /debug/pprof/{profile}", n.only(access.Admin, sameOrigin(http.HandlerFunc(metrics.ServeProfile))))
	mux.Handle("/lockstep/member/", n.only(access.Member, members))
	for _, endpoint := range []conn.Endpoint{conn.Session, conn.Query, conn.StaleQuery, conn.RaftMessages, conn.RaftSnapshot} {
		mux.HandleFunc("GET "+string(endpoint), n.serveUpgrade)
	}
	return n.gateway.Handler(n.port.server, mux, n.guardFromBrowsers)
}

func (n *Node) serveUpgrade(w http.ResponseWriter, r *http.Request) {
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
	if request.From != 0 {
		principal = request.Principal
	}
	m := n.member.Load()
	greeting := n.greeting(m)
	if refusal == nil {
		refusal = n.vet(m, request)
	}
	if refusal == nil {
		refusal = n.port.upgrade(w, greeting, isRaft(request.Endpoint), func(socket net.Conn) {
			m.serve(request.Endpoint, socket, machine.Caller{Name: principal})
		})
	}
	if refusal != nil {
		conn.Refuse(w, greeting, refusal)
	}
}

func (n *Node) greeting(m *member) conn.Greeting {
	greeting := conn.Greeting{Members: n.addresses()}
	if m != nil {
		leader, _ := n.leader(m)
		greeting.ClusterID, greeting.Leader = m.clusterID, n.peers.Address(leader)
	}
	return greeting
}

func (n *Node) vet(m *member, request conn.Request) *conn.Refusal {
	switch {
	case m == nil:
		_, err := n.running()
		return conn.Refusef(conn.StatusNotReady, "%v", cmp.Or(err, errors.New("the member is starting")))
	case request.ClusterID != m.clusterID && (request.ClusterID != "" || isRaft(request.Endpoint)):
		return conn.Refusef(conn.StatusOtherCluster, "this member belongs to cluster %s, not %.40q: check the address", m.clusterID, request.ClusterID)
	case request.Group != conn.DefaultGroup:
		return conn.Refusef(conn.StatusNoGroup, "the cluster has no group %.40q", request.Group)
	case isRaft(request.Endpoint) && request.Replica != m.replicaID:
		return conn.Refusef(conn.StatusNotReady, "this is replica %d, not %d", m.replicaID, request.Replica)
	case request.Endpoint == conn.Session && !m.ingress.Leading() && n.tooFewHaveRoom():
		return conn.Refusef(conn.StatusDiskFull, "%s", n.diskRefusal())
	case (request.Endpoint == conn.Session || request.Endpoint == conn.Query) && !m.ingress.Leading():
		return n.notLeading(m)
	case request.Endpoint == conn.StaleQuery && (m.replica.Unsound() != nil || m.replica.Hang() != nil):
		return conn.Refusef(conn.StatusNotReady, "member %d answers nothing: %v", n.config.ID, n.unfit(m))
	default:
		return nil
	}
}

func (n *Node) notLeading(m *member) *conn.Refusal {
	leader, _ := n.leader(m)
	if unfit := n.unfit(m); leader == n.config.ID && unfit != nil {
		return conn.Refusef(conn.StatusNotLeader, "member %d was elected but cannot lead: %v", leader, unfit)
	}
	if leader != 0 && leader != n.config.ID {
		return conn.Refusef(conn.StatusNotLeader, "member %d leads, at %s%s", leader, n.peers.Address(leader), n.whyLeaderWaits(leader))
	}
	return conn.Refusef(conn.StatusNotLeader, "there is no leader yet; one needs a majority of the members, with clocks that agree")
}

func (n *Node) whyLeaderWaits(leader uint64) string {
	if report := n.peers.Report(leader); report.Reachable && report.Unfit != "" {
		return ", but " + report.Unfit
	}
	return ""
}

func isRaft(endpoint conn.Endpoint) bool {
	return endpoint == conn.RaftMessages || endpoint == conn.RaftSnapshot
}

func (m *member) serve(endpoint conn.Endpoint, socket net.Conn, caller machine.Caller) {
	switch endpoint {
	case conn.Session:
		m.ingress.ServeSession(socket, caller)
	case conn.Query:
		m.ingress.ServeQueries(socket, caller)
	case conn.StaleQuery:
		m.ingress.ServeStaleQueries(socket, caller)
	case conn.RaftMessages, conn.RaftSnapshot:
		m.host.Serve(endpoint, socket)
	}
}
