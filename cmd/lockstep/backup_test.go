package main

import (
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/testload"
)

// contents maps each file under dir to its hash.
func (r *rig) contents(dir string) map[string][sha256.Size]byte {
	files := map[string][sha256.Size]byte{}
	r.check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			files[path] = sha256.Sum256(content)
		}
		return err
	}))
	return files
}

func TestABackupRestoresWhatWasAcknowledgedAsANewCluster(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	busy, quiet := filepath.Join(dir, "busy.backup"), filepath.Join(dir, "quiet.backup")
	r, load := busyRig(t)
	r.launch("snapshot").ends(0)
	load.AwaitProgress()
	acknowledged := load.Acknowledged()
	saved := decode[backupfile.Summary](r, "backup", busy)
	load.Finish(r.Addresses)
	r.launch("backup", quiet).ends(0, `^Saved cluster `+saved.ClusterID)
	final, files := r.state(), r.contents(dir)
	r.launch("backup", busy).ends(1, `exists, and is not overwritten`)
	if info, err := os.Stat(busy); err != nil || info.Mode() != 0o600 || len(files) != 2 || !maps.Equal(files, r.contents(dir)) {
		t.Fatalf("the backups are %v, and the first is %v (%v)", slices.Collect(maps.Keys(files)), info, err)
	}
	if output, err := exec.CommandContext(r.ctx, "journal", "replay", busy).CombinedOutput(); err != nil || !strings.Contains(string(output), "The outputs match") {
		t.Fatalf("replay: %v: %s", err, output)
	}

	single := newRig(t, 1)
	single.launch("restore", busy, single.Dir(1)).ends(0)
	single.start(1)
	if state := single.state(); linesOf(state) < acknowledged {
		t.Fatalf("line %d was acknowledged before the backup, which has %s", acknowledged, state)
	}

	restored := newRig(t, 3)
	restored.launch("restore", quiet, restored.Dir(1), restored.Dir(2)).ends(0, `^Restored cluster `+saved.ClusterID)
	restored.launch("restore", quiet, restored.Dir(3)).ends(0)
	restored.start(1, 2, 3)
	restored.expectNewCluster(saved.ClusterID, final)
}

// expectNewCluster checks the state, and that a new member gets it too.
func (r *rig) expectNewCluster(oldID, state string) {
	r.t.Helper()
	if got, id := r.state(), r.status().ClusterID; got != state || id == oldID {
		r.t.Fatalf("cluster %s with the state %s became cluster %s with %s", oldID, state, id, got)
	}
	id := r.Grow()
	r.launch("member", "add", r.at(id)).startAsTold(id).ends(0)
	r.launch("verify").ends(0)
	r.launch("transfer-leader", id).ends(0)
	if got := r.state(); got != state {
		r.t.Fatalf("the member that joined has %s, not %s", got, state)
	}
}

func TestRecoverGivesASurvivorsStateAndLeavesItUntouched(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.start(1, 2, 3)
	recovery := newRig(t, 3)
	t.Run("the load ends with its clients", func(t *testing.T) {
		load := testload.Start(t, r.Addresses[0])
		r.launch("snapshot").ends(0)
		load.AwaitProgress()
		load.Finish(r.Addresses)
	})
	final, oldID := r.state(), r.status().ClusterID
	survivor := r.Dir(2)
	r.launch("recover", survivor, recovery.Dir(1)).ends(1, `a node is running on`)
	r.Kill(1, 2, 3)

	before := r.contents(survivor)
	r.launch("recover", survivor, filepath.Join(survivor, "new")).ends(1, `within the survivor's directory`)
	r.launch("recover", survivor, recovery.Dir(1), r.Dir(3)).ends(1, `restore only into an empty directory`)
	r.launch("recover", survivor, "--dry-run", recovery.Dir(1)).ends(0, `^Member 2 of cluster `+oldID)
	carried := r.launch("recover", survivor, recovery.Dir(1), recovery.Dir(2)).
		ends(0, `^May be lost: `, `^May appear though never acknowledged: `).await(`copy (\S+) there`)
	r.launch("restore", carried, recovery.Dir(3)).ends(0)
	if !maps.Equal(before, r.contents(survivor)) {
		t.Fatal("the survivor was changed")
	}
	recovery.start(1, 2, 3)
	recovery.expectNewCluster(oldID, final)

	r.check(os.WriteFile(filepath.Join(survivor, "raft", "groups", "1", divergence.FileName), []byte(`{"fenced": true}`), 0o600))
	file := filepath.Join(t.TempDir(), "recovered.backup")
	r.launch("recover", survivor, "--output", file).ends(0, `^warning: member 2 was fenced`)
	r.launch("restore", file, t.TempDir()).ends(0)
}

// With one of three down, each of the other two has every acknowledged write.
func TestRecoveringAfterACrashUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	r.Kill(3)
	load.AwaitProgress()
	acknowledged := load.Acknowledged()
	r.Kill(1, 2)
	stale, survivor := decode[recovered](r, "recover", r.Dir(3), "--dry-run"), decode[recovered](r, "recover", r.Dir(1), "--dry-run")
	if a, b := stale.Survivor, survivor.Survivor; a.Last >= b.Last || a.LastTerm > b.LastTerm || b.LastTerm == 0 {
		t.Fatalf("member 3 died first, but has %+v against %+v", stale.Survivor, survivor.Survivor)
	}
	recovery := newRig(t, 1)
	r.launch("recover", r.Dir(1), recovery.Dir(1)).ends(0)
	recovery.start(1)
	if state := recovery.state(); linesOf(state) < acknowledged {
		t.Fatalf("line %d was acknowledged, and the recovered state is %s", acknowledged, state)
	}
	r.start(1, 2, 3) // the survivor is as good as before
	load.Finish(r.Addresses)
}
