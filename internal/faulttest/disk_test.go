package faulttest

import (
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

// fillUnderLoad returns once a cluster of one refuses messages. The member is frozen
// while its disk fills, so it has no warning, and most often a write fails first.
func fillUnderLoad(t *testing.T) (testnodes.SmallDisk, *testcluster.Cluster, *testload.Flood) {
	t.Helper()
	disk, cluster := testnodes.MountSmallDisk(t, t.TempDir()), testcluster.New("journal", t.TempDir(), 1, "--snapshot-after=1GiB")
	data := filepath.Join(disk.Dir, "data")
	testnodes.Equal(t, errors.Join(os.Mkdir(data, 0o700), os.Symlink(data, cluster.Dir(1))), nil)
	flood := testload.NewFlood(t, startAll(t, cluster).Addresses[0])
	testnodes.Equal(t, flood.Send(flood.Ctx, 12<<20), nil)
	cluster.Signal(syscall.SIGSTOP, 1)
	disk.Fill(0)
	cluster.Signal(syscall.SIGCONT, 1)

	if err := flood.Send(flood.Ctx, math.MaxInt); !errors.Is(err, client.ErrDiskFull) || !errors.Is(err, client.ErrNotSent) {
		t.Fatal(err)
	}
	return disk, cluster, flood
}

func TestADiskFilledAtOnceUnderLoadHoldsTheMemberUpUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	disk, cluster, flood := fillUnderLoad(t)
	disk.Free()
	flood.Finish(cluster.Addresses)
}

func TestAMemberThatWaitsForRoomStopsWhenToldAndLosesNothing(t *testing.T) {
	t.Parallel()
	disk, cluster, flood := fillUnderLoad(t)
	cluster.Signal(syscall.SIGTERM, 1)
	if state := cluster.Wait(1); !state.Success() && (state.ExitCode() != 1 || !strings.Contains(cluster.Output(1), "no space left on device")) {
		t.Fatalf("the member ended with %v", state)
	}
	disk.Free()
	start(t, cluster, 1)
	flood.Finish(cluster.Addresses)
}
