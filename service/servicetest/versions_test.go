package servicetest_test

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// oldTill charges 10 for each message.
type oldTill struct{ total int }

func newOldTill() service.ClusteredService { return &oldTill{} }

func (o *oldTill) OnSessionMessage(service.Cluster, service.Session, []byte) ([]byte, error) {
	o.total += 10
	return fmt.Append(nil, o.total), nil
}

func (o *oldTill) OnTimerEvent(service.Cluster, timers.Timer) {}

func (o *oldTill) OnTakeSnapshot(w *snapshot.Writer) error {
	_, err := fmt.Fprintln(w, o.total)
	return err
}

func (o *oldTill) OnLoadSnapshot(r *snapshot.Reader) error {
	_, err := fmt.Fscan(r, &o.total)
	return err
}

// till adds a fee at version 2, which its snapshot then has first.
type till struct {
	oldTill

	fee                    int
	chargesEarly, newShape bool
}

func (n till) new() service.ClusteredService              { return &n }
func (n *till) Versions() (lowest, highest uint32)        { return 1, 2 }
func (n *till) OnUpgrade(service.Cluster, uint32, uint32) { n.fee = 1 }

func (n *till) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	if n.total += n.fee; n.chargesEarly {
		n.total++
	}
	return n.oldTill.OnSessionMessage(c, s, msg)
}

func (n *till) OnTakeSnapshot(w *snapshot.Writer) error {
	if w.Version() == 2 || n.newShape {
		fmt.Fprintln(w, n.fee)
	}
	return n.oldTill.OnTakeSnapshot(w)
}

func (n *till) OnLoadSnapshot(r *snapshot.Reader) error {
	if r.Version() == 2 || n.newShape {
		_, _ = fmt.Fscan(r, &n.fee) // the total's scan fails too
	}
	return n.oldTill.OnLoadSnapshot(r)
}

func TestAClusterStartsAtAnOldVersionAndIsUpgraded(t *testing.T) {
	for _, option := range []servicetest.Option{servicetest.AtVersion(1), servicetest.Beside(newOldTill)} {
		c := servicetest.New(t, till{}.new, option)
		s := c.Open()
		c.NewLeader()
		equal(t, call(t, s, "buy"), "10")
		c.Upgrade(2)
		equal(t, call(t, s, "buy"), "21")
	}
}

func TestBinariesThatCannotRunSideBySideAreCaught(t *testing.T) {
	beside := func(n till) func(testing.TB) {
		return func(t testing.TB) { call(t, servicetest.New(t, n.new, servicetest.Beside(newOldTill)).Open(), "buy") }
	}
	mustFail(t, beside(till{chargesEarly: true}), `"11"`, `the other binary: reply to session 1: "10"`, "until c.Version()")
	mustFail(t, beside(till{newShape: true}), "the other binary's snapshot", "w.Version()")
}

func TestVersionsThatCannotRunAreRefused(t *testing.T) {
	mustFail(t, func(t testing.TB) { servicetest.New(t, till{}.new, servicetest.AtVersion(3)) }, "supports 1 to 2")
	mustFail(t, func(t testing.TB) { servicetest.New(t, till{}.new).Upgrade(3) }, "supports 1 to 2")
	mustFail(t, func(t testing.TB) { servicetest.New(t, till{}.new).Upgrade(2) }, "servicetest.AtVersion")
}
