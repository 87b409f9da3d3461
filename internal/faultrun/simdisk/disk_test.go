package simdisk

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/inject"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func (d *Disk) mustOpen(t *testing.T, path string, flag int) inject.File {
	t.Helper()
	f, err := d.OpenFile(path, flag, 0o600)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func fill(f io.Writer, b byte) error {
	_, err := f.Write(bytes.Repeat([]byte{b}, 8*sectorSize))
	return err
}

func TestAPowerCutKeepsWhatIsSyncedAndLosesOrTearsTheRest(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(40) {
		d, dir := New(seed, t.TempDir(), func(string) {}), t.TempDir()
		path := func(name string) string { return filepath.Join(dir, name) }
		plain, synced := d.mustOpen(t, path("plain"), os.O_WRONLY|os.O_CREATE), d.mustOpen(t, path("synced"), os.O_RDWR|os.O_CREATE|syscall.O_DSYNC)
		must(t, fill(plain, 'a'), plain.Sync(), fill(plain, 'b'), fill(synced, 'c'), d.mustOpen(t, dir, os.O_RDONLY).Sync())
		must(t, d.Rename(path("synced"), path("renamed")))
		d.loseWrites()
		d.loseNamings()

		content, err := os.ReadFile(path("plain"))
		other, notRenamed := os.ReadFile(path("renamed"))
		if seen["rename lost"] = seen["rename lost"] || notRenamed != nil; notRenamed != nil {
			other, _ = os.ReadFile(path("synced"))
		}
		if err != nil || bytes.Count(content, []byte("a")) != 8*sectorSize || bytes.Count(other, []byte("c")) != 8*sectorSize {
			t.Fatalf("seed %d lost what was synced: %v", seed, err)
		}
		kept := bytes.Count(content, []byte("b"))
		seen["write lost"] = seen["write lost"] || len(content) == 8*sectorSize
		seen["write torn"] = seen["write torn"] || kept > 0 && kept < 8*sectorSize && kept%sectorSize == 0
	}
	for outcome, happened := range seen {
		if !happened {
			t.Errorf("never saw: %s", outcome)
		}
	}
}

func TestAFullDiskRefusesOnlyGrowthAndAFailingOneEverything(t *testing.T) {
	d := New(1, t.TempDir(), func(string) {})
	f := d.mustOpen(t, filepath.Join(t.TempDir(), "file"), os.O_RDWR|os.O_CREATE)
	d.Set(Conditions{Full: true, Free: 8 * sectorSize})
	must(t, fill(f, 'a'), fill(io.NewOffsetWriter(f, 0), 'b'))
	if err := fill(f, 'c'); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("growing on a full disk: %v", err)
	}
	if d.Set(Conditions{Failing: 1}); !errors.Is(fill(f, 'd'), syscall.EIO) || !errors.Is(f.Sync(), syscall.EIO) {
		t.Error("a failing disk worked")
	}
}
