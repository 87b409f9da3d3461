package membership

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/durable"
)

// Told to choose an empty directory, an operator would found a cluster without the data.
func TestADirectoryWithAPieceOfABackupIsRefusedWithARemedyThatWorks(t *testing.T) {
	dir := t.TempDir()
	piece := BackupPath(dir) + durable.TempSuffix
	if err := os.WriteFile(piece, []byte("wh"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, starting := Open(dir, 1)
	for _, err := range []error{starting, PlaceBackup(dir, strings.NewReader("whole"))} {
		if !strings.Contains(fmt.Sprint(err), "delete "+piece+" and run it again") {
			t.Fatal(err)
		}
	}
	if err := os.Remove(piece); err != nil {
		t.Fatal(err)
	}
	if err := PlaceBackup(dir, strings.NewReader("whole")); err != nil {
		t.Fatal(err)
	}
	d, err := Open(dir, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = d.Close() }()
	if content, _ := os.ReadFile(d.WaitingBackup()); string(content) != "whole" {
		t.Fatalf("the waiting backup is %q", content)
	}
}
