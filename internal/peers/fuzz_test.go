package peers

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/membership"
)

// FuzzStatus stores its input as one member's report, and asks every question. Nothing is dialled.
func FuzzStatus(f *testing.F) {
	founding := &membership.Founding{}
	for id := range uint64(5) {
		founding.Founders = append(founding.Founders, membership.Founder{Member: id + 1, Replica: id + 1, Incarnation: "i"})
	}
	self := membership.Candidate{Member: 1, Incarnation: "i", Founding: founding, Roster: membership.FirstRoster(founding, nil)}
	sound := Status{Candidate: self, ClusterID: founding.ClusterID(), Running: true, Applied: 7}
	sound.Member = 2
	encoded, err := json.Marshal(sound)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(encoded)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		report := &Report{Reachable: true, Via: "via"}
		if json.Unmarshal(encoded, &report.Status) != nil {
			return
		}
		s := NewSet(Config{Self: func() membership.Candidate { return self }, Heard: func(membership.Candidate) {}})
		s.view.Load().peer(2).store(report, time.Now())
		s.Called(report.Candidate)
		for listed, got := range s.All() {
			if listed.ID != 2 || got.ClusterID != founding.ClusterID() || got.Incarnation != "i" {
				t.Fatalf("%+v counts as member %d", got, listed.ID)
			}
		}
		if s.Confirm(report.Clock, time.Hour) || len(s.Problems()) < 3 || len(s.Candidates()) > 2 {
			t.Fatal("one member's words outweigh the silence of three")
		}
		if _, err := json.Marshal(report.Status); err != nil {
			t.Fatalf("the status cannot be passed on to an operator: %v", err)
		}
	})
}
