package cluster

import (
	"encoding/json"
	"net"
	"net/http"

	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/peers"
)

func (n *Node) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+peers.StatusPath, n.serveStatus)
	for _, endpoint := range []conn.Endpoint{conn.Session, conn.Query, conn.StaleQuery, conn.RaftMessages, conn.RaftSnapshot} {
		mux.HandleFunc("GET "+string(endpoint), n.serveUpgrade)
	}
	return mux
}

func (n *Node) serveStatus(w http.ResponseWriter, _ *http.Request) {
	status := peers.Status{Candidate: *n.self.Load(), Clock: n.config.clock().UTC(), Applied: n.replica.Progress().Index}
	if status.Founding != nil {
		status.ClusterID = status.Founding.ClusterID()
	}
	if m := n.member.Load(); m != nil {
		status.Leader, status.Term = m.leader()
		status.Alarms = n.alarms(m)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status) // it fails only if the asker has gone
}

func (n *Node) serveUpgrade(w http.ResponseWriter, r *http.Request) {
	m := n.member.Load()
	greeting := n.greeting(m)
	request, refusal := conn.ParseRequest(r)
	if refusal == nil {
		refusal = n.vet(m, request)
	}
	if refusal == nil {
		refusal = n.port.upgrade(w, greeting, isRaft(request.Endpoint), func(socket net.Conn) {
			m.serve(request.Endpoint, socket, machine.Caller{})
		})
	}
	if refusal != nil {
		conn.Refuse(w, greeting, refusal)
	}
}

func (n *Node) greeting(m *member) conn.Greeting {
	var greeting conn.Greeting
	for _, id := range n.config.memberIDs() {
		greeting.Members = append(greeting.Members, n.config.Members[id])
	}
	if m != nil {
		leader, _ := m.leader()
		greeting.ClusterID, greeting.Leader = m.clusterID, n.config.Members[leader]
	}
	return greeting
}

func (n *Node) vet(m *member, request conn.Request) *conn.Refusal {
	switch {
	case m == nil:
		return conn.Refusef(conn.StatusNotReady, "member %d is starting, or waiting for all members to found the cluster", n.config.ID)
	case request.ClusterID != m.clusterID && (request.ClusterID != "" || isRaft(request.Endpoint)):
		return conn.Refusef(conn.StatusOtherCluster, "this member belongs to cluster %s, not %.40q: check the address", m.clusterID, request.ClusterID)
	case request.Group != conn.DefaultGroup:
		return conn.Refusef(conn.StatusNoGroup, "the cluster has no group %.40q", request.Group)
	case (request.Endpoint == conn.Session || request.Endpoint == conn.Query) && !m.ingress.Leading():
		return n.notLeading(m)
	default:
		return nil
	}
}

func (n *Node) notLeading(m *member) *conn.Refusal {
	if leader, _ := m.leader(); leader != 0 && leader != n.config.ID {
		return conn.Refusef(conn.StatusNotLeader, "member %d leads, at %s", leader, n.config.Members[leader])
	}
	return conn.Refusef(conn.StatusNotLeader, "there is no leader yet; one needs a majority of the members, with clocks that agree")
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
