package safetytest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/inject"
	"github.com/lockstep/lockstep/internal/membership"
)

// fatalDiskVariable names the data directory of a member that has a fatalDisk.
const fatalDiskVariable = "BANK_FATAL_DISK"

// fatalDisk kills its process just after each change that no earlier run was killed at.
// So a member that is started again and again dies at every step, and still gets through.
type fatalDisk struct {
	inject.OS

	dir string
	mu  sync.Mutex
}

func (d *fatalDisk) after(change, path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if strings.Contains(path, "identity") { // it is written at several stages
		identity, _ := os.ReadFile(filepath.Join(d.dir, "identity.json"))
		change += fmt.Sprint(" at ", len(identity))
	}
	step := fmt.Sprintf("killed after %s: %s\n", change, strings.TrimPrefix(path, d.dir))
	if output, _ := os.ReadFile(d.dir + ".log"); !strings.Contains(string(output), step) {
		fmt.Print(step)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func (d *fatalDisk) OpenFile(name string, flag int, perm fs.FileMode) (inject.File, error) {
	if flag&os.O_CREATE != 0 {
		defer d.after("create", name)
	}
	return d.OS.OpenFile(name, flag, perm)
}

func (d *fatalDisk) MkdirAll(path string, perm fs.FileMode) error {
	defer d.after("mkdir", path)
	return d.OS.MkdirAll(path, perm)
}

func (d *fatalDisk) Rename(from, to string) error {
	defer d.after("rename", to)
	return d.OS.Rename(from, to)
}

func (d *fatalDisk) RemoveAll(path string) error {
	defer d.after("remove", path)
	return d.OS.RemoveAll(path)
}

func quietly(string, int64) {}

// restoredRig returns members that have yet to start on a backup.
func restoredRig(t *testing.T, backup string, members int) *rig {
	t.Helper()
	r := newIdleRig(t, members)
	var dirs []string
	for _, id := range r.IDs() {
		dirs = append(dirs, r.Dir(id))
	}
	_, err := backupfile.Restore(r.ctx, backup, dirs, quietly)
	r.must(err)
	return r
}

func TestAMemberThatIsKilledAtEveryStepOfARestoreEndsWithAllItsGroups(t *testing.T) {
	old := newRig(t, 2)
	old.create("own", 1)
	old.create("other", 2)
	want := old.moveIn(client.DefaultGroup, "own", "other")
	backup := old.backUp(1)
	old.Close()

	r := restoredRig(t, backup, 2)
	r.start(2)
	r.Env = []string{fatalDiskVariable + "=" + r.Dir(1)}
	r.start(1)
	r.eventually("the member leads its own group", func() bool {
		if !r.Running(1) {
			if state := r.Wait(1); state.Exited() {
				t.Fatalf("it ended by itself, with %v", state)
			}
			r.start(1)
		}
		status := r.status(1)
		return status.Group("own").Leader != 0
	})
	for _, step := range []string{`create: .*/origin.tmp`, `rename at \d+: /identity.json`, `create: /raft/log/`, `remove: /raft/groups/`} {
		r.awaitOutput(1, "killed after "+step)
	}
	r.Kill(1)
	r.Env = nil
	r.start(1)

	r.client = r.dial()
	r.expect(want)
	r.awaitReplicas(1, r.moveIn(client.DefaultGroup, "own"))
	r.expectNoDivergence(r.IDs()...)
	if _, err := os.Stat(membership.BackupPath(r.Dir(1))); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the backup is still in the directory: %v", err)
	}
}
