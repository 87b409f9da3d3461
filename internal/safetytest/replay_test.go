package safetytest

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/service"
)

func (r *rig) command(env []string, args ...string) (output string, status int) {
	cmd := exec.CommandContext(r.ctx, os.Args[0], args...)
	cmd.Env = append(append(os.Environ(), commandVariable+"=1"), env...)
	printed, _ := cmd.CombinedOutput()
	return string(printed), cmd.ProcessState.ExitCode()
}

func (r *rig) expectReplay(env []string, status int, pattern string, args ...string) {
	r.t.Helper()
	output, got := r.command(env, append([]string{"replay"}, args...)...)
	if got != status || !regexp.MustCompile("(?s)"+pattern).MatchString(output) {
		r.t.Fatalf("replay %v: want status %d and %q, got %d:\n%s", args, status, pattern, got, output)
	}
}

func (r *rig) stop(id int) {
	r.Signal(syscall.SIGTERM, id)
	r.Wait(id)
}

func (r *rig) fingerprint(dir string) (files string) {
	r.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		content, _ := os.ReadFile(path) // a directory has none
		files += fmt.Sprintln(path, info.ModTime(), crc32.ChecksumIEEE(content))
		return err
	}))
	return files
}

// Positions 1 to 3 are the start, the first leader and the session's opening.
func TestReplayChecksShowsAndSavesHistoryWithoutChangingIt(t *testing.T) {
	r := newRig(t, 1)
	r.move(5)
	if err := r.call("panic all"); service.CodeOf(err) != service.CodePanic {
		t.Fatal(err)
	}
	r.move(5)
	r.must(r.client.Close())
	dir, saved := r.Dir(1), filepath.Join(t.TempDir(), "saved")
	r.expectReplay(nil, 1, "a node is running on", dir)
	r.Kill(1)
	before := r.fingerprint(dir)

	r.expectReplay(nil, 0, "Replayed 15 callbacks.*1 of them panicked.*outputs match the recorded hashes", dir)
	r.expectReplay([]string{feeVariable + "=1"}, 1, `\n4 .* "move"\n +reply.*differ from the recorded ones, first at position 4`, dir)
	r.expectReplay(nil, 0, `^7 [^\n]*"move"\n +reply to session 1: "4 [^\n]*\n8 .*\n9 [^\n]*"panic all"\n +OnSessionMessage is left out[^\n]*\n +error "PANIC"[^\n]*\nReplayed 8 `,
		dir, "--until", "8", "--around", "1")
	r.expectReplay(nil, 0, `\n8 [^\n]*\n[^\n]*\nReplayed 8 .*The 1 after that were not checked`, dir, "--until", "8", "--write", saved)
	r.expectReplay(nil, 1, "exists", dir, "--write", saved)
	r.expectReplay(nil, 1, "not in this history, which ends at position 15", dir, "--until", "99")
	r.expectReplay(nil, 1, "not in this history, which begins with a snapshot at position 8", saved, "--until", "3")
	r.expectReplay(nil, 1, "not a member's data directory", t.TempDir())
	if r.fingerprint(dir) != before {
		t.Fatal("the directory has changed")
	}

	backup, err := history.OpenBackup(saved)
	r.must(err)
	r.must(os.RemoveAll(dir))
	r.must(membership.PlaceBackup(dir, backup))
	r.must(backup.Close())
	r.start(1)
	r.client = r.dial()
	r.moves.Store(5)
	r.move(1)
	r.finish()
	r.stop(1)
	r.expectReplay(nil, 0, "from position 8 to .*outputs match", dir)
}

func TestAnArchiveReachesBackPastCompaction(t *testing.T) {
	const often = "--snapshot-after=64KiB"
	archive := t.TempDir()
	r := newRig(t, 1, often, "--archive", archive)
	for range 2 {
		start := r.status(1).SnapshotPosition
		r.eventually("the log is compacted", func() bool {
			r.move(20)
			return r.status(1).SnapshotPosition > start+200
		})
		// So that the last moves and their hashes come after the last automatic snapshot.
		r.stop(1)
		r.flags[0] = "--snapshot-after=1GiB"
		r.start(1)
		r.move(2)
		r.stop(1)
		r.flags[0] = often
		r.expectReplay(nil, 0, `from position [1-9]\d* to .*outputs match`, r.Dir(1))
		r.expectReplay(nil, 0, "from position 0 to .*outputs match", r.Dir(1), "--archive", archive)
		r.start(1)
	}
	r.Kill(1)
	r.expectReplay(nil, 1, "no archive of cluster", r.Dir(1), "--archive", t.TempDir())
	logs, _ := filepath.Glob(filepath.Join(archive, "*", "*", "log-*"))
	r.must(os.Truncate(logs[1], 100))
	if output, status := r.command(nil, "replay", r.Dir(1), "--archive", archive); status != 1 || !strings.Contains(output, logs[1]) {
		t.Fatalf("a damaged archive gave:\n%s", output)
	}
}
