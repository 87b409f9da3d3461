package formattest

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/setup"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

var storeExamplesTo = flag.String("store-examples", "", "keep a backup of each example in this new folder")

// example is one whose stored data must keep opening.
type example struct {
	newService func() service.ClusteredService
	options    []cluster.Option
	// fill makes the data. Halfway it calls snapshot, after which the clock is later by pause.
	fill func(t *testing.T, live *testnodes.Cluster, snapshot func())
	// check is given each group's state after a replay.
	check func(t *testing.T, groups replayed)
	// lateGroups is how many groups fill makes after the snapshot.
	lateGroups int
}

// A timer of soon is stored in the snapshot, and fires in the log after it.
const (
	soon  = 5 * time.Minute
	pause = 2 * soon
)

var examples = map[string]example{"auction": auctionExample, "registry": registryExample, "xa": xaExample, "tablets": tabletsExample}

func TestWhatEachExampleStoredReplaysThroughItsPresentService(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/examples-*") // the pattern is sound
	if len(dirs) == 0 {
		t.Fatal("there are no stored backups")
	}
	for _, dir := range dirs {
		for name, e := range examples {
			t.Run(filepath.Base(dir)+"/"+name, func(t *testing.T) { e.replays(t, filepath.Join(dir, name+".backup")) })
		}
	}
}

func TestStoreTheExamples(t *testing.T) {
	if *storeExamplesTo == "" {
		t.Skip("it needs -store-examples")
	}
	must(t, os.Mkdir(*storeExamplesTo, 0o755))
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(*storeExamplesTo, name+".backup")
			e.store(t, path)
			e.replays(t, path)
		})
	}
}

func (e example) store(t *testing.T, path string) {
	elapsed.Store(0)
	live := testnodes.New(t, 1, cluster.Config{})
	live.NewService, live.Options = e.newService, e.options
	live.Start(1)
	live.Leader()
	e.fill(t, live, func() {
		for _, name := range groupsOf(live) {
			order(t, live, admin.Snapshot, name)
		}
		elapsed.Store(int64(pause))
	})
	for _, name := range groupsOf(live) {
		order(t, live, admin.Resume, name) // its entry carries the hash of the last outputs
	}
	backUp(t, live, path)
}

func groupsOf(live *testnodes.Cluster) []string {
	names := []string{client.DefaultGroup}
	for name := range live.Status(1).Groups {
		names = append(names, name)
	}
	return names
}

// replays fails unless every output after the snapshot is the one that the log recorded.
func (e example) replays(t *testing.T, path string) {
	stored, err := replay.Open(path)
	must(t, err)
	defer func() { _ = stored.Close() }()
	options, err := setup.New(e.newService, e.options)
	must(t, err)
	groups, withoutSnapshot := replayed{}, 0
	for _, source := range stored.Groups {
		newService, err := options.Constructor(source.Group)
		must(t, err)
		result, err := replay.Run(t.Context(), source, source.Last, rebuild.Config{NewService: newService, Log: zerolog.Nop()}, nil)
		must(t, err)
		must(t, result.Mismatch())
		if at := result.Machine.Progress(); at.Position <= result.Start || at.Audit.Agreed != at.Position || result.LeftOut > 0 {
			t.Fatalf("%s: the replay ran from %d to %d, left out %d and agreed up to %d", source.Group.Name, result.Start, at.Position, result.LeftOut, at.Audit.Agreed)
		}
		if groups[source.Group.Name] = result.Machine; result.Start == 0 {
			withoutSnapshot++
		}
	}
	testnodes.Equal(t, withoutSnapshot, e.lateGroups)
	e.check(t, groups)
}

// replayed is the groups' states, by name.
type replayed map[string]*machine.Machine

func (r replayed) ask(t *testing.T, group string, q []byte) []byte {
	t.Helper()
	if r[group] == nil {
		t.Fatalf("the backup has no group %s", group)
	}
	kind, answer, _, err := wire.CutRecord(r[group].Query(nil, machine.Caller{}, q))
	if must(t, err); kind != wire.Reply {
		t.Fatal(wire.DecodeError(kind, answer))
	}
	return answer
}

func fromJSON[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(data, &value))
	return value
}
