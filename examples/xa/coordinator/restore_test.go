package coordinator_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/xa/coordinator"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/timers"
)

// restorable is a coordinator whose cluster has another id after a time, as a restore gives it.
type restorable struct {
	service.ClusteredService

	after time.Time
}

type renamed struct{ service.Cluster }

func (renamed) ClusterID() string { return "restored" }

func (r restorable) cluster(c service.Cluster) service.Cluster {
	if c.Time().After(r.after) {
		return renamed{c}
	}
	return c
}

func (r restorable) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	return r.ClusteredService.OnSessionMessage(r.cluster(c), s, msg)
}

func (r restorable) OnTimerEvent(c service.Cluster, t timers.Timer) {
	r.ClusteredService.OnTimerEvent(r.cluster(c), t)
}

func TestARestoredClusterBelievesOnlyTheDecisionsInItsBackup(t *testing.T) {
	after := setUp(t).Now().Add(time.Second)
	c := servicetest.New(t, func() service.ClusteredService { return restorable{coordinator.New(), after} })
	f := fixture{c, t, c.OpenAs("ada")}
	undecided, committed := f.begin(), f.begin()
	f.vote(committed, "a")
	f.Advance(2 * time.Second)

	for _, op := range []protocol.Op{protocol.OpVote, protocol.OpAbort, protocol.OpBranch, protocol.OpStatus} {
		f.refuses(protocol.Request{Op: op, XID: undecided}, protocol.CodeUnknown)
	}
	f.Advance(protocol.DefaultTimeout)
	f.refuses(protocol.Request{Op: protocol.OpStatus, XID: undecided}, protocol.CodeUnknown)

	f.report(protocol.Report{ID: committed.Part(0, "a"), Outcome: protocol.Abort, Cleared: true}) // no marker is left
	if status := f.send(protocol.Request{Op: protocol.OpStatus, XID: committed}); status.State != protocol.Committed {
		t.Fatal(status)
	}
}
