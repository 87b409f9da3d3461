package scaffold

import (
	"os"
	"path/filepath"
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
