package main

import (
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

// runningDemo is the demo's process, once it has started its nodes.
type runningDemo struct {
	*process

	tmp       string
	addresses []string
	pids      []int
}

func startDemo(t *testing.T) *runningDemo {
	t.Helper()
	d := &runningDemo{tmp: t.TempDir()}
	d.process = start(t, []string{"TMPDIR=" + d.tmp, "LOCKSTEP_LOG_LEVEL=no node would start with this"})
	for range nodeCount {
		found := regexp.MustCompile(`at (\S+), as process (\d+)`).FindStringSubmatch(d.await("starts at"))
		pid, _ := strconv.Atoi(found[2])
		d.addresses, d.pids = append(d.addresses, found[1]), append(d.pids, pid)
	}
	return d
}

// end waits for the demo, and checks its status and that it left nothing behind.
func (d *runningDemo) end(status int) outcome {
	d.t.Helper()
	got := d.finish()
	if got.status != status {
		d.t.Fatalf("status %d:\n%s%s", got.status, got.stdout, got.stderr)
	}
	if left, err := os.ReadDir(d.tmp); err != nil || len(left) > 0 {
		d.t.Errorf("left behind: %v, %v", left, err)
	}
	if slices.ContainsFunc(d.addresses, listening) {
		d.t.Error("a node is still running")
	}
	return got
}

func listening(address string) bool {
	c, err := net.Dial("tcp", address)
	if err == nil {
		_ = c.Close()
	}
	return err == nil
}

func TestDemoTellsItsStory(t *testing.T) {
	match(t, startDemo(t).end(0).stdout,
		`(?s)Bid 1:.*the leader, is killed.*takes over.*timer closes.*restarts.*The winner is \w+, at \d+\. All three replicas agree\.\n$`)
}

func TestDemoCleansUpWhenInterrupted(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		d := startDemo(t)
		d.await("Bid 1:")
		d.signal(signal)
		match(t, d.end(1).stderr, "^\\S+ the demo was interrupted\n$")
	}
}

func TestDemoThatFailsShowsTheLogsAndCleansUp(t *testing.T) {
	d := startDemo(t)
	d.await("Bid 1:")
	if err := syscall.Kill(d.pids[1], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	match(t, d.end(1).stderr, `(?s)node 1's log.*node 2's log.*node 3's log.*node 2 stopped by itself`)
}

func TestNodesDoNotOutliveADemoThatIsKilled(t *testing.T) {
	d := startDemo(t)
	d.await("Bid 1:")
	d.signal(os.Kill)
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(d.addresses, listening); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a node is still running")
		}
	}
}

// soundSale has a bid on each side of the kill, and a watcher that saw both.
func soundSale() *sale {
	open := schema.UpdateT{Id: 1, Status: schema.StatusOPEN, Revision: 2}
	first := schema.UpdateT{Id: 1, Status: schema.StatusOPEN, Price: 5, Bids: 1, LastUpdate: 10, Winner: 7, Revision: 3}
	second := schema.UpdateT{Id: 1, Status: schema.StatusOPEN, Price: 6, Bids: 2, LastUpdate: 20, Winner: 7, Revision: 4}
	closed := second
	closed.Status, closed.Revision = schema.StatusCLOSED, 5
	return &sale{
		auction: &schema.AuctionT{Id: 1, EndTime: 100, Revision: 1},
		seen:    []sighting{{1, open}, {10, first}, {20, second}, {100, closed}},
		bidders: []*bidder{{accepted: []acceptedBid{
			{schema.BidT{Auction: 1, Bidder: 7, Price: 5}, first, beforeKill},
			{schema.BidT{Auction: 1, Bidder: 7, Price: 6}, second, afterKill},
		}}},
	}
}

func TestDemoCatchesAFalseStory(t *testing.T) {
	if err := soundSale().check(); err != nil {
		t.Fatal(err)
	}
	for fault, spoil := range map[string]func(*sale){
		"lost event":         func(s *sale) { s.seen = slices.Delete(s.seen, 1, 2) },
		"repeated event":     func(s *sale) { s.seen = slices.Insert(s.seen, 1, s.seen[1]) },
		"reordered events":   func(s *sale) { s.seen[1], s.seen[2] = s.seen[2], s.seen[1] },
		"unanswered bid":     func(s *sale) { s.bidders[0].accepted = s.bidders[0].accepted[:1] },
		"wrong reply":        func(s *sale) { s.bidders[0].accepted[0].reply.Bids++ },
		"wrong winner":       func(s *sale) { s.result().Winner++ },
		"early close":        func(s *sale) { s.auction.EndTime++ },
		"late bid":           func(s *sale) { s.auction.EndTime = 20 },
		"no bid before kill": func(s *sale) { s.bidders[0].accepted[0].timing = acrossKill },
		"no bid after kill":  func(s *sale) { s.bidders[0].accepted[1].timing = acrossKill },
	} {
		s := soundSale()
		if spoil(s); s.check() == nil {
			t.Errorf("%s passes the check", fault)
		}
	}
}
