package faulttest

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// patience ends a test that is stuck. None should come near it.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if testcluster.Role() != "" {
		cli.Main(newJournal)
	}
	os.Exit(m.Run())
}

// startCluster starts three members that take snapshots and compact all the time.
func startCluster(t *testing.T) *testcluster.Cluster {
	t.Helper()
	cluster := testcluster.New("journal", t.TempDir(), 3, "--snapshot-after=256KiB")
	t.Cleanup(func() {
		cluster.Close()
		for _, id := range cluster.IDs() {
			output := cluster.Output(id)
			if strings.Contains(output, "DATA RACE") || strings.Contains(output, "goroutine ") {
				t.Errorf("member %d crashed or raced", id)
			}
			if t.Failed() {
				t.Logf("member %d:\n%s", id, output)
			}
		}
	})
	start(t, cluster, cluster.IDs()...)
	return cluster
}

func start(t *testing.T, cluster *testcluster.Cluster, ids ...int) {
	t.Helper()
	if err := cluster.Start(ids...); err != nil {
		t.Fatal(err)
	}
}

func (l *load) leader() int {
	l.t.Helper()
	id, err := testcluster.Leader(l.ctx, l.cluster.Addresses)
	if err != nil {
		l.t.Fatal(err)
	}
	return id
}

func eventually(ctx context.Context, t *testing.T, what string, holds func() bool) {
	t.Helper()
	for !holds() {
		if ctx.Err() != nil || t.Failed() {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
