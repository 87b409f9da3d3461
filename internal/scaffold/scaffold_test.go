package scaffold

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
)

func TestTheModuleIsNamedAfterItsDirectoryAndNothingIsOverwritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Order Book")
	if err := Write(dir, ""); err != nil {
		t.Fatal(err)
	}
	if goMod, _ := os.ReadFile(filepath.Join(dir, "go.mod")); !strings.HasPrefix(string(goMod), "module example.com/order-book\n") {
		t.Fatal(string(goMod))
	}
	if err := Write(dir, "other"); err == nil || !strings.Contains(err.Error(), "choose a new or empty directory") {
		t.Fatal(err)
	}
	unnamed := filepath.Join(t.TempDir(), "what?")
	if err := Write(unnamed, ""); err == nil || !strings.Contains(err.Error(), "--module") {
		t.Fatal(err)
	}
	if _, err := os.Stat(unnamed); err == nil {
		t.Fatal("a refusal left a directory behind")
	}
}

func TestAnInstalledToolRequiresItsOwnRelease(t *testing.T) {
	goMod, err := goModFor("example.com/book", &debug.BuildInfo{Main: debug.Module{Path: lockstep, Version: "v0.1.0", Sum: "h1:sum"}})
	if text := string(goMod); err != nil || !strings.Contains(text, "require "+lockstep+" v0.1.0\n") || strings.Contains(text, "replace") {
		t.Fatal(text, err)
	}
}
