package backupfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/history"
)

func quietly(string, int64) {}

func writing(content []byte) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	}
}

func sample(t *testing.T) (path string, content []byte) {
	t.Helper()
	var out bytes.Buffer
	path = filepath.Join(t.TempDir(), "backup")
	err := history.WriteBackup(&out, "cluster", history.PartOf(catalog.Default(), history.State{Index: 7, Write: writing([]byte("state"))}, 7))
	if err := errors.Join(err, os.WriteFile(path, out.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path, out.Bytes()
}

func expectEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Fatalf("%s holds %v (%v)", dir, entries, err)
	}
}

func TestAnyDamageIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	path, whole := sample(t)
	root := t.TempDir()
	damaged := [][]byte{append(slices.Clone(whole), 0)}
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		damaged = append(damaged, flipped, whole[:i])
	}
	for _, content := range damaged {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Restore(t.Context(), path, []string{filepath.Join(root, "1")}, quietly); err == nil {
			t.Fatalf("restored %q", content)
		}
		expectEmpty(t, root)
	}
}

func TestADamagedDownloadNeverTakesItsName(t *testing.T) {
	_, whole := sample(t)
	root := t.TempDir()
	if _, err := Save(t.Context(), filepath.Join(root, "backup"), quietly, writing(whole[:len(whole)-1])); err == nil {
		t.Fatal("saved a backup that was cut short")
	}
	expectEmpty(t, root)
}

func TestAFileThatAppearsDuringADownloadIsNotOverwritten(t *testing.T) {
	_, whole := sample(t)
	path := filepath.Join(t.TempDir(), "backup")
	_, err := Save(t.Context(), path, quietly, func(out io.Writer) error {
		return errors.Join(os.WriteFile(path, []byte("mine"), 0o600), writing(whole)(out))
	})
	if content, _ := os.ReadFile(path); err == nil || string(content) != "mine" {
		t.Fatalf("the file holds %q (%v)", content, err)
	}
}

func TestEveryDirectoryIsCheckedBeforeAnyIsWritten(t *testing.T) {
	path, _ := sample(t)
	root, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(root, link); err != nil {
		t.Fatal(err)
	}
	first := filepath.Join(root, "1")
	for second, cause := range map[string]string{
		filepath.Dir(path):           "only into an empty directory",
		path:                         "not a directory",
		first + "/":                  "overlap",
		filepath.Join(first, "next"): "overlap",
		filepath.Join(link, "1"):     "overlap",
	} {
		if _, err := Restore(t.Context(), path, []string{first, second}, quietly); err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("with %s: %v", second, err)
		}
		expectEmpty(t, root)
	}
}

func TestAnInterruptedRestoreLeavesTheDirectoriesEmpty(t *testing.T) {
	path, _ := sample(t)
	dirs := []string{t.TempDir(), t.TempDir()}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Restore(ctx, path, dirs, func(string, int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	expectEmpty(t, dirs[0])
	expectEmpty(t, dirs[1])
}
