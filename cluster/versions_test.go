package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

// release is a binary that supports a range of service versions.
type release struct {
	testservice.Script

	lowest, highest uint32
}

func (r *release) Versions() (lowest, highest uint32) { return r.lowest, r.highest }

func TestMixedVersionsRunFromAFirstAboveOneAndAnUnsupportedOneIsNamed(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	install := func(lowest, highest uint32) {
		nodes.NewService = func() service.ClusteredService { return &release{lowest: lowest, highest: highest} }
	}
	install(5, 6)
	nodes.Start(1, 2)
	install(4, 5)
	nodes.Start(3)
	a := newTally(t, nodes)
	for id := range uint64(3) {
		lead(t, nodes, id+1)
		a.awaitRecovery()
		testnodes.Equal(t, nodes.Status(int(id+1)).Version, 5)
	}
	if _, err := nodes.Admin(admin.Upgrade, admin.Version{Version: 6}); !strings.Contains(fmt.Sprint(err), "member 3 supports service versions only up to 5") {
		t.Fatal(err)
	}

	nodes.Stop(3)
	install(5, 6)
	nodes.Start(3)
	a.awaitRecovery()
	upgraded, err := nodes.Admin(admin.Upgrade, admin.Version{})
	testnodes.Equal(t, err, nil)
	testnodes.Equal(t, upgraded, admin.Upgraded{From: 5, To: 6})
	a.awaitRecovery()

	nodes.Stop(3)
	install(4, 5)
	node, err := nodes.TryStart(3)
	expectRefusal(t, node, err, "service version 6 and this binary supports 4 to 5")
	a.add(1, 0)
}
