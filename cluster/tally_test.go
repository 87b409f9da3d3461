package cluster_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// tally adds to the total, and knows what that must be.
type tally struct {
	t      *testing.T
	nodes  *testnodes.Cluster
	client testnodes.Client
	total  int
}

func newTally(t *testing.T, nodes *testnodes.Cluster) *tally {
	t.Helper()
	return &tally{t: t, nodes: nodes, client: nodes.Dial()}
}

// try adds 1 with a message of about size bytes. The only failure allowed is a full disk's.
func (a *tally) try(size int) error {
	a.t.Helper()
	reply, err := a.client.Call(a.nodes.Ctx, []byte("add 1 "+strings.Repeat("x", size)))
	if err == nil {
		a.total++
		testnodes.Equal(a.t, string(reply), strconv.Itoa(a.total))
	} else if !errors.Is(err, client.ErrDiskFull) || !errors.Is(err, client.ErrNotSent) {
		a.t.Fatal(err)
	}
	return err
}

func (a *tally) add(count, size int) {
	a.t.Helper()
	for range count {
		testnodes.Equal(a.t, a.try(size), nil)
	}
}

// awaitRefusal sends until it is refused. A call that crosses the news on its way
// waits for room, so this asks with one that adds nothing, and gives that up.
func (a *tally) awaitRefusal() {
	a.t.Helper()
	var refusal error
	a.nodes.Eventually("messages are refused", func() bool {
		ctx, cancel := context.WithTimeout(a.nodes.Ctx, 100*time.Millisecond)
		defer cancel()
		_, refusal = a.client.Call(ctx, []byte("add 0"))
		return errors.Is(refusal, client.ErrDiskFull)
	})
	if !strings.Contains(refusal.Error(), "member") {
		a.t.Fatalf("it does not say whose disk is full: %v", refusal)
	}
	if a.try(0) == nil {
		a.t.Fatalf("a message was taken after %v", refusal)
	}
}

// awaitRecovery waits until messages are taken, and every member has them all and no alarm.
func (a *tally) awaitRecovery() {
	a.t.Helper()
	a.nodes.Eventually("messages are taken", func() bool { return a.try(0) == nil })
	for _, id := range a.nodes.IDs() {
		a.nodes.Eventually("member "+strconv.Itoa(id)+" has caught up", func() bool {
			total, _ := a.client.Query(a.nodes.Ctx, []byte("total"), client.StaleAt(a.nodes.Addresses[id-1]))
			return string(total) == strconv.Itoa(a.total) && len(a.nodes.Status(id).Alarms) == 0
		})
	}
}

func awaitAlarm(nodes *testnodes.Cluster, id int, words string) {
	nodes.Eventually("member "+strconv.Itoa(id)+" says "+words, func() bool {
		return strings.Contains(strings.Join(nodes.Status(id).Alarms, "\n"), words)
	})
}

// grow makes the state larger by about a MiB for each.
func (a *tally) grow(mebibytes int) {
	for range mebibytes {
		a.client.Do("note " + strings.Repeat("x", 1<<20-10))
	}
}
