package faulttest

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testload"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// The member is frozen while the disk fills, so it has no warning. Whether it looks
// at the disk before a write fails is a race, and it must lose nothing either way.
func TestADiskFilledAtOnceUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	disk, cluster := testnodes.MountSmallDisk(t, t.TempDir()), testcluster.New("journal", t.TempDir(), 1, "--snapshot-after=4MiB")
	data := filepath.Join(disk.Dir, "data")
	testnodes.Equal(t, errors.Join(os.Mkdir(data, 0o700), os.Symlink(data, cluster.Dir(1))), nil)
	flood := testload.NewFlood(t, startAll(t, cluster).Addresses[0])
	testnodes.Equal(t, flood.Send(flood.Ctx, 12<<20), nil)
	cluster.Signal(syscall.SIGSTOP, 1)
	disk.Fill(0)
	cluster.Signal(syscall.SIGCONT, 1)

	running, cancel := context.WithCancel(flood.Ctx)
	defer cancel()
	exited := cluster.Exited(1)
	go func() {
		<-exited
		cancel()
	}()
	if err := flood.Send(running, math.MaxInt); !errors.Is(err, client.ErrDiskFull) && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	cluster.Signal(syscall.SIGTERM, 1)
	if state := cluster.Wait(1); !state.Success() && (state.ExitCode() != 1 || !strings.Contains(cluster.Output(1), "no space left on device")) {
		t.Fatalf("the member ended with %v", state)
	}
	t.Log("TMP", cluster.Output(1))
	disk.Free()
	start(t, cluster, 1)
	flood.Finish(cluster.Addresses)
}
