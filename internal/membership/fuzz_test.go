package membership

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func sampleCluster() Cluster {
	founding := &Founding{ServiceVersion: 1, Founders: []Founder{{1, 1, "a"}, {2, 2, "b"}, {3, 3, "c"}}}
	return Cluster{founding, FirstRoster(founding, map[uint64]string{1: "a:1", 2: "b:1", 3: "c:1"})}
}

func addJSON[T any](f *testing.F, value T) {
	encoded, err := json.Marshal(value)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(encoded)
}

func FuzzIdentityFile(f *testing.F) {
	cluster, dir := sampleCluster(), f.TempDir()
	addJSON(f, Identity{Format: 1, Member: 1, Incarnation: "a"})
	addJSON(f, Identity{Format: 1, Member: 1, Incarnation: "a", Roster: cluster.Roster})
	addJSON(f, Identity{Format: 1, Member: 1, Incarnation: "a", ClusterID: cluster.Founding.ClusterID(), Replica: 1, Cluster: cluster})
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(dir, identityName)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		d, err := Open(dir, 1)
		if after, _ := os.ReadFile(path); string(after) != string(content) {
			t.Fatalf("opening changed the file to %q", after)
		}
		if err != nil {
			return
		}
		defer func() { _ = d.Close() }()
		// A node takes either of Founding and Roster to mean that it has both.
		if got := d.Identity(); got.Member != 1 || got.Incarnation == "" || (got.Founding == nil) != (got.Roster == nil) ||
			got.Founding != nil && got.ClusterID != got.Founding.ClusterID() {
			t.Fatalf("%+v was accepted", got)
		}
	})
}

// FuzzCandidate is what an empty member, and a leader, make of another's words and its roster.
func FuzzCandidate(f *testing.F) {
	addJSON(f, Candidate{Member: 2, Incarnation: "b", Members: []uint64{1, 2}, MinVersion: 1, MaxVersion: 1})
	addJSON(f, Candidate{Member: 2, Incarnation: "b", Address: "b:1", Cluster: sampleCluster()})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var other Candidate
		if json.Unmarshal(encoded, &other) != nil {
			return
		}
		self := Candidate{Member: 1, Incarnation: "a", Address: "a:1", Members: []uint64{1, 2}, MinVersion: 1, MaxVersion: 1}
		joined, waiting := Decide(self, map[uint64]Candidate{2: other}, map[uint64]string{1: "a:1", 2: "b:1"})
		if waiting != "" {
			return
		}
		if listed, _ := joined.Roster.ByID(1); joined.Founding == nil || listed.Incarnation != "a" {
			t.Fatalf("it joins %v, which does not list its directory", joined.Roster)
		}
		see := func(m Member) Sight { return Sight{Address: m.Address, Incarnation: "a", Empty: m.ID%2 == 0} }
		for _, step := range joined.Roster.Plan(map[uint64]bool{1: true, 2: false}, see) {
			if step.Roster != nil && step.Roster.Version != joined.Roster.Version+1 {
				t.Fatalf("version %d follows %d", step.Roster.Version, joined.Roster.Version)
			}
		}
	})
}
