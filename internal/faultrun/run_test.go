package faultrun

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/member"
)

func TestMain(m *testing.M) {
	member.Main()
	os.Exit(m.Run())
}

// Failed runs keep their files, so they are not in the test's own directory.
func TestThePromisesHoldUnderSeededFaults(t *testing.T) {
	var summary Summary
	RunRange(t.Context(), 1, 4, 2, Options{Dir: os.TempDir(), Storm: 3 * time.Second}, func(result Result) {
		if summary.Add(result); result.Failure() != nil {
			t.Errorf("%v\nrun it again: go run ./internal/cmd/faultrun -storm 3s -seeds %d", result.Failure(), result.Seed)
		}
		if result.Answered == 0 || len(result.Struck) == 0 {
			t.Errorf("seed %d had %d answers and the faults %v", result.Seed, result.Answered, result.Struck)
		}
	})
	if runs := summary.Passed + len(summary.Failed); runs != 4 {
		t.Errorf("%d runs finished", runs)
	}
}

func TestTheTabletStoreHoldsUnderSeededFaults(t *testing.T) {
	const seed = 2
	result := Run(t.Context(), seed, Options{Dir: os.TempDir(), Storm: 4 * time.Second, Tablets: true})
	if result.Failure() != nil {
		t.Errorf("%v\nrun it again: go run ./internal/cmd/faultrun -tablets -seeds %d", result.Failure(), seed)
	}
	if result.Answered == 0 || len(result.Struck) == 0 || result.Reshapes == (Reshapes{}) {
		t.Errorf("the run had %d answers, %v, and the faults %v", result.Answered, result.Reshapes, result.Struck)
	}
}

func TestABatchOfTabletRunsMustMeetEachKindOfChange(t *testing.T) {
	summary := Summary{Options: Options{Tablets: true}}
	if summary.Add(Result{Reshapes: Reshapes{Splits: 3, Moves: 1}}); summary.Failure() == nil {
		t.Error("a batch with no merge passed")
	}
	if summary.Add(Result{Reshapes: Reshapes{Merges: 1}}); summary.Failure() != nil {
		t.Error(summary.Failure())
	}
}

func TestFilesOfAnErasedReplicaAreNoticed(t *testing.T) {
	for extra, fails := range map[string]bool{"log": false, "groups/2": true, "snapshots/snapshot-part-1/snapshot-1-6": true} {
		dir := t.TempDir()
		for _, path := range []string{"groups/1", "snapshots/snapshot-part-1/snapshot-1-7", extra} {
			if err := os.MkdirAll(filepath.Join(dir, path), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		if err := onlyReplicas(dir, map[string]bool{"1": true, "1-7": true}); (err != nil) != fails {
			t.Errorf("with %s: %v", extra, err)
		}
	}
}

func TestASeedFixesThePlanAndSeedsCoverEveryFault(t *testing.T) {
	type outline struct {
		name               string
		calm, length, seed int64
	}
	draw := func(seed uint64) (steps []outline) {
		p, err := newPlan(seed, Options{Storm: 4 * time.Second})
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range slices.Concat(p.lanes[:]...) {
			steps = append(steps, outline{s.fault.name, int64(s.calm), int64(s.length), int64(s.seed)})
		}
		return steps
	}
	unseen := FaultNames()
	for seed := range uint64(50) {
		steps := draw(seed)
		if !reflect.DeepEqual(steps, draw(seed)) || reflect.DeepEqual(steps, draw(seed+1)) {
			t.Fatalf("seed %d does not fix a plan of its own", seed)
		}
		for _, s := range steps {
			unseen = slices.DeleteFunc(unseen, func(name string) bool { return name == s.name })
		}
	}
	if len(unseen) > 0 {
		t.Errorf("50 seeds never chose %q", unseen)
	}
}
