package cluster

import (
	"net/http"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/dashboard"
)

// dashboard allows other origins, unlike the admin API, since each member's page links to the others'.
func (n *Node) dashboard() http.Handler { return n.only(access.Admin, dashboard.Handler()) }
