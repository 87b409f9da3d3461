package dashboard_test

import (
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/dashboard"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testload"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

const markup = `<img src=x onerror="document.body.remove()"><b>bold</b> &amp;`

// failing is a service whose snapshots fail on demand, which puts markup in an alarm.
type failing struct {
	service.ClusteredService

	fails *atomic.Bool
}

func (f failing) OnQuery(v service.View, from service.Caller, q []byte) ([]byte, error) {
	return f.ClusteredService.(service.Querier).OnQuery(v, from, q)
}

func (f failing) OnTakeSnapshot(w *snapshot.Writer) error {
	if f.fails.Load() {
		return errors.New(markup)
	}
	return f.ClusteredService.OnTakeSnapshot(w)
}

func row(id int) string { return fmt.Sprintf("#members tr:nth-child(%d)", id) }

func TestThePageFollowsAClusterThroughLoadFailureAndRecovery(t *testing.T) {
	t.Parallel()
	var snapshotsFail atomic.Bool
	c := testnodes.New(t, 3, cluster.Config{ElectionTimeout: time.Second})
	c.NewService = func() service.ClusteredService { return failing{testload.NewJournal(), &snapshotsFail} }
	const home = 1
	takeSnapshot := func(id uint64) error {
		_, err := call(c, admin.Snapshot, admin.Target{Member: id})
		return err
	}

	c.Start(home)
	page := open(t, c.Addresses[home-1])
	page.awaitText("#verdict", "^Waiting for members$")
	page.awaitText(row(home), "joining starting")

	c.Start(2, 3)
	c.Eventually("member 2 leads", func() bool {
		_, err := call(c, admin.TransferLeader, admin.Target{Member: 2})
		return err == nil
	})
	load := testload.Start(t, c.Addresses[home-1])
	page.check(errors.Join(takeSnapshot(home), takeSnapshot(2), takeSnapshot(3)))
	page.awaitText("#verdict", "^Healthy$")
	page.awaitText("#source", "^Cluster "+c.Status(home).ClusterID+", as member 1 sees it$")
	page.awaitText("#summary", `^Leader Member 2 term \d+ Members up 3 of 3 .* Service version 1 active Sessions 4 `)
	page.awaitText(row(2), "^Member 2 "+c.Addresses[1]+` leader up [\d,]+ [\d,]+ entr\w+ 1 supports 1 [\d.]+ \w*B at [\d,]+ [\d.]+ \w*B [\d.]+ \w+B free$`)
	page.awaitText(row(3), " voter up ")
	testnodes.Equal(t, evaluate[bool](page, `/group/i.test(document.body.innerText)`), false)
	page.awaitText("#throughput .rate", "^[1-9]")
	page.awaitText("#latency .p99", `^[\d.]+ m?s$`)
	page.await(`[...document.querySelectorAll(".line")].filter(line => line.getTotalLength() > 0).length == 3`)
	page.linger(18 * time.Second)

	c.Stop(2)
	page.awaitText(row(2), "^Member 2 .* voter unreachable( –){5}$")
	page.awaitText("#summary", `^Leader Member [13] term \d+ Members up 2 of 3 `)
	page.awaitText("#alarms li", "^member 2 cannot be reached at .* on members 1, 3$")
	page.awaitText("#throughput .takeover", "^[13] leads$")
	page.linger(12 * time.Second)
	page.photograph("dashboard")

	snapshotsFail.Store(true)
	if takeSnapshot(3) == nil {
		t.Fatal("the snapshot did not fail")
	}
	page.awaitText("#alarms li", "^the last snapshot failed: .*"+regexp.QuoteMeta(markup)+".* on member 3$")
	page.awaitText("#verdict", "^2 alarms$")
	testnodes.Equal(t, evaluate[int](page, `document.querySelectorAll("#alarms img, #alarms b").length`), 0)
	snapshotsFail.Store(false)
	checkLooks(page)

	// The page's own member goes, and with it the majority.
	load.Finish([]string{c.Addresses[0], c.Addresses[2]})
	c.Stop(home)
	page.awaitText("#outage", "^Member 1, which serves this page, cannot be reached. The connection failed. What follows is from")
	page.awaitText("#verdict", "^Disconnected$")
	page.awaitText("#throughput .rate", "^–$")
	page.await(`getComputedStyle(document.querySelector("main")).opacity < 1`)
	testnodes.Equal(t, evaluate[string](page, `document.querySelector("#outage a:last-child").href`), "http://"+c.Addresses[2]+dashboard.Path)
	page.photograph("outage")

	c.Stop(3)
	c.Start(home)
	page.awaitText("#verdict", "^No leader$")
	page.await(`!document.querySelector("#outage").checkVisibility() && getComputedStyle(document.querySelector("main")).opacity == 1`)
	c.Start(2, 3)
	page.awaitText("#verdict", "^Healthy$")
	page.await(`!document.querySelector("#alarms").checkVisibility()`)
}

// checkLooks checks both colour schemes, the pointer's reading, and a phone's width.
func checkLooks(page tab) {
	page.t.Helper()
	const red = `getComputedStyle(document.body).%s.match(/\d+/)[0]`
	page.prefer("dark")
	page.await(red+" < 64 && "+red+" > 192", "backgroundColor", "color")
	page.photograph("dark")
	page.prefer("light")
	page.await(red+" > 192 && "+red+" < 64", "backgroundColor", "color")

	box := evaluate[struct{ X, Y float64 }](page, `(({x, y}) => ({X: x, Y: y}))(document.querySelector("#latency svg").getBoundingClientRect())`)
	page.check(chromedp.Do(page.ctx, chromedp.MouseEvent("mouseMoved", box.X+100, box.Y+50)))
	page.awaitText("#latency .legend", `^\d\d:\d\d:\d\d median`)

	page.check(chromedp.Do(page.ctx, chromedp.EmulateViewport(380, 720)))
	page.await("innerWidth == 380 && document.documentElement.scrollWidth <= innerWidth")
	page.photograph("phone")
	page.check(chromedp.Do(page.ctx, chromedp.EmulateViewport(1100, 690)))
}

func call[In, Out any](c *testnodes.Cluster, method rpc.Method[In, Out], in In) (Out, error) {
	client := rpc.NewClient(nil)
	defer client.Close()
	return method.Call(c.Ctx, client, c.Addresses[0], in)
}
