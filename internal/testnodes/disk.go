package testnodes

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// SmallDisk is a file system of 64 MiB that a member shares with another program.
type SmallDisk struct {
	Dir string

	t *testing.T
}

// MountSmallDisk mounts one on dir for as long as the test, or skips the test if that is not allowed.
func MountSmallDisk(t *testing.T, dir string) SmallDisk {
	t.Helper()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("this user cannot mount a tmpfs here: %v: %s", err, output)
	}
	t.Cleanup(func() {
		// Lazily, since the files of removed snapshots are closed in the background.
		if output, err := exec.Command("umount", "-l", dir).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
	return SmallDisk{dir, t}
}

func (d SmallDisk) filler() string { return filepath.Join(d.Dir, "filler") }

// Fill plays the other program, which takes all but room bytes.
func (d SmallDisk) Fill(room int64) {
	d.t.Helper()
	file, err := os.Create(d.filler())
	Equal(d.t, err, nil)
	for block := make([]byte, 64<<10); err == nil && d.room() > room; {
		_, err = file.Write(block)
	}
	if err != nil && !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
	Equal(d.t, file.Close(), nil)
}

func (d SmallDisk) room() int64 {
	var about syscall.Statfs_t
	Equal(d.t, syscall.Statfs(d.Dir, &about), nil)
	return int64(about.Bavail * uint64(about.Bsize))
}

// Free gives back what Fill took.
func (d SmallDisk) Free() {
	d.t.Helper()
	Equal(d.t, os.Remove(d.filler()), nil)
}
