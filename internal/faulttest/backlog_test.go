package faulttest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testload"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestALeaderKilledWithALongLogAndNoSnapshotCatchesUp(t *testing.T) {
	t.Parallel()
	cluster := startAll(t, testcluster.New("journal", t.TempDir(), 3, "--snapshot-after=1GiB"))
	l := startLoad(t, cluster)
	leader := l.leader()
	l.Eventually("the log is long", func() bool {
		status, _ := testcluster.Status(l.Ctx, cluster.Addresses[leader-1])
		testnodes.Equal(t, status.SnapshotPosition, 0)
		return status.Applied > 2000
	})
	cluster.Kill(leader)
	l.AwaitProgress()
	start(t, cluster, leader)
	l.finish()
}

// heapSize is the most heap that a member's process has had.
func heapSize(t *testing.T, ctx context.Context, address string) (bytes float64) {
	t.Helper()
	client := rpc.NewClient(nil)
	defer client.Close()
	body, err := client.Send(ctx, http.MethodGet, address, "/metrics", nil)
	testnodes.Equal(t, err, nil)
	defer func() { _ = body.Close() }()
	text, _ := io.ReadAll(body) // what is missing does not scan
	_, value, _ := strings.Cut(string(text), "\ngo_memstats_heap_sys_bytes ")
	_, err = fmt.Sscan(value, &bytes)
	testnodes.Equal(t, err, nil)
	return bytes
}

func TestOverloadWithALaggingFollowerFlowsInBoundedMemory(t *testing.T) {
	t.Parallel()
	const lag = 768 << 20
	cluster := startAll(t, testcluster.New("journal", t.TempDir(), 3))
	flood := testload.NewFlood(t, cluster.Addresses[0])
	leader, err := testcluster.Leader(flood.Ctx, cluster.Addresses)
	testnodes.Equal(t, err, nil)
	lagging := leader%3 + 1
	testnodes.Equal(t, flood.Send(flood.Ctx, 16<<20), nil)
	cluster.Signal(syscall.SIGSTOP, lagging)
	testnodes.Equal(t, flood.Send(flood.Ctx, lag), nil)
	cluster.Signal(syscall.SIGCONT, lagging)
	testnodes.Equal(t, flood.Send(flood.Ctx, 16<<20), nil)
	flood.Finish(cluster.Addresses)
	for _, address := range cluster.Addresses {
		if heap := heapSize(t, flood.Ctx, address); heap > lag*2/3 {
			t.Errorf("%s took %.0f MiB of heap, with a follower %d MiB behind", address, heap/(1<<20), lag>>20)
		}
	}
}
