package formattest

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestWhatEachReleasedFormatStoredOpensWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.zip") // the pattern is sound
	if len(files) == 0 {
		t.Fatal("there are no stored files")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := zip.OpenReader(file)
			must(t, err)
			dir := t.TempDir()
			must(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
			opensWhole(t, dir)
		})
	}
}

func opensWhole(t *testing.T, dir string) {
	elapsed.Store(int64(48 * time.Hour)) // between the two timers
	in := func(name string) string { return filepath.Join(dir, name) }
	loadsSnapshot(t, in("snapshot"))
	replays(t, in("member"), in("archive"))
	replays(t, in("backup"), "")
	replays(t, in("restored-member"), "")
	runs(t, members(t, in("member")), dir)
	runs(t, members(t, in("stopped-member")), dir)
	runs(t, members(t, in("restored-member")), dir)

	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	_, err := backupfile.Restore(t.Context(), in("backup"), dirs, quietly)
	must(t, err)
	runs(t, members(t, dirs...), dir)
}

func loadsSnapshot(t *testing.T, path string) {
	file, err := os.Open(path)
	must(t, err)
	defer func() { _ = file.Close() }()
	service := &diary{}
	state, err := machine.Load(service, zerolog.Nop(), file)
	must(t, err)
	streams := 0
	for session := range state.AllSessions() {
		for range session.Streams() {
			streams++
		}
	}
	if at := state.Progress(); len(service.Lines) != 2 || at.Timers != 2 || at.Sessions != 1 || streams != 1 || at.Catalog == "" {
		t.Fatalf("the snapshot gave %v, %d streams and %+v", service.Lines, streams, at)
	}
}

// replays fails if this binary's outputs are not those that the log recorded. With an archive it starts from nothing.
func replays(t *testing.T, path, archive string) {
	stored, err := replay.Open(path)
	must(t, err)
	defer func() { _ = stored.Close() }()
	testnodes.Equal(t, len(stored.Groups), len(groups))
	for _, source := range stored.Groups {
		if archive != "" {
			must(t, source.AddArchive(archive))
		}
		result, err := replay.Run(t.Context(), source, source.Last, rebuild.Config{NewService: newDiary, Log: zerolog.Nop()}, nil)
		must(t, errors.Join(err, result.Mismatch()))
		if at := result.Machine.Progress(); at.Audit.Agreed <= result.Start || archive != "" && (result.Start != 0 || result.LeftOut != 1) {
			t.Fatalf("%s: the replay of %s began at %d, left out %d and agreed up to %d", path, source.Group.Name, result.Start, result.LeftOut, at.Audit.Agreed)
		}
	}
}

func runs(t *testing.T, c *testnodes.Cluster, dir string) {
	c.Start(c.IDs()...)
	root := c.Dial()
	for _, name := range groups {
		order(t, c, admin.Resume, name)
		first, err := os.ReadFile(filepath.Join(dir, "reply-"+name))
		must(t, err)
		session := root.In(name)
		testnodes.Equal(t, session.Do("one", client.WithIdempotencyKey("key")), string(first))
		session.Do("four")
		testnodes.Equal(t, session.Ask(""), "one, two, three, after 24h, four")
		c.Eventually("the later timer is pending, and nothing has diverged", func() bool {
			status := c.Status(1)
			return status.Group(name).Timers == 1 && status.Group(name).Incident == nil && !status.Group(name).Audit.Disputing
		})
	}
	must(t, root.Close())
	c.Stop(c.IDs()...)
}
