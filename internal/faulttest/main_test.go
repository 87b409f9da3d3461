package faulttest

import (
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testload"
)

func TestMain(m *testing.M) {
	if testcluster.Role() != "" {
		cli.Main(testload.NewJournal)
	}
	os.Exit(m.Run())
}

// startCluster starts three members that take snapshots and compact all the time.
func startCluster(t *testing.T) *testcluster.Cluster {
	t.Helper()
	return startAll(t, testcluster.New("journal", t.TempDir(), 3, "--snapshot-after=256KiB"))
}

// startAll runs a cluster for as long as the test, which fails if a member crashes.
func startAll(t *testing.T, cluster *testcluster.Cluster) *testcluster.Cluster {
	t.Helper()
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

// load is a cluster under testload's clients.
type load struct {
	*testload.Load

	t       *testing.T
	cluster *testcluster.Cluster
}

func startLoad(t *testing.T, cluster *testcluster.Cluster) *load {
	t.Helper()
	return &load{testload.Start(t, cluster.Addresses[0]), t, cluster}
}

func (l *load) finish() { l.Finish(l.cluster.Addresses) }

func (l *load) leader() int {
	l.t.Helper()
	id, err := testcluster.Leader(l.Ctx, l.cluster.Addresses)
	if err != nil {
		l.t.Fatal(err)
	}
	return id
}
