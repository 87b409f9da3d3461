package cluster

import (
	"net/http"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/dashboard"
	"github.com/lockstep/lockstep/internal/metrics"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (n *Node) routes() http.Handler {
	members := http.NewServeMux()
	members.Handle(peers.Exchange.Serve(n.serveExchange))
	members.Handle(n.served(shareCatalog, func(subject, *catalog.Catalog) uint64 { return n.config.ID }, n.serveCatalog))
	members.Handle(catchUp.Serve(n.serveCatchUp))
	members.Handle(n.forCluster(recordFact, n.record))
	members.HandleFunc("POST "+statePath, n.serveState)
	n.backupRoutes(members)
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
		mux.HandleFunc("GET "+string(endpoint), n.serveConnection)
	}
	return n.gateway.Handler(n.port.server, mux, n.guardFromBrowsers)
}

// dashboard allows other origins, unlike the admin API, since each member's page links to the others'.
func (n *Node) dashboard() http.Handler { return n.only(access.Admin, dashboard.Handler()) }
