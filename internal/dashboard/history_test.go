package dashboard_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// at is a member at a position, with so many commits of up to 1 s, up to 2 s, and above.
func at(position uint64, commits ...uint64) *peers.Status {
	status, total := &peers.Status{Running: true, Position: position}, uint64(0)
	for i, count := range commits {
		total += count
		status.Commits = append(status.Commits, peers.Bucket{Seconds: []float64{1, 2, 0}[i], Count: total})
	}
	return status
}

// reading is the status of members 1 and up, or nil for no answer.
type reading []*peers.Status

// spaced returns the readings as the API would give them, two seconds apart.
func spaced(readings []reading) []*admin.Cluster {
	clusters := make([]*admin.Cluster, len(readings))
	for i, members := range readings {
		if members != nil {
			clusters[i] = &admin.Cluster{ClusterID: "one"}
		}
		for j, status := range members {
			if status != nil {
				status.Clock = time.Unix(int64(2*i+1000*j), 0) // the members' clocks need not agree
			}
			clusters[i].Members = append(clusters[i].Members, admin.Member{ID: uint64(j + 1), Status: status})
		}
	}
	return clusters
}

func TestChartsShowOnlyWhatHappenedBetweenTwoReadings(t *testing.T) {
	page := open(t, testnodes.Run(t, 1, cluster.Config{}).Addresses[0])
	const lastPoint = `import("./history.js").then(({History}) => {
		const history = new History();
		%s.forEach((cluster, i) => history.add(2000 * i, cluster));
		const {rate, p50, p99} = history.points.at(-1);
		return [rate, p50, p99].map(value => String(value && +value.toFixed(3))).join(" ");
	})`
	fenced := at(9000)
	fenced.Fenced = true
	for name, test := range map[string]struct {
		readings []reading
		want     string // the rate, the median and the 99th percentile
	}{
		"one reading":               {[]reading{{at(100, 5, 0, 0)}}, "null null null"},
		"idle":                      {[]reading{{at(100, 5, 0, 0)}, {at(100, 5, 0, 0)}}, "0 null null"},
		"busy":                      {[]reading{{at(100, 900, 0, 0)}, {at(300, 900, 100, 0)}}, "100 1.5 1.99"},
		"past the last bucket":      {[]reading{{at(100)}, {at(102, 0, 0, 1)}}, "1 2 2"},
		"a new leader":              {[]reading{{at(100, 10, 0, 0), at(100)}, {at(300, 60, 0, 0), at(300, 0, 50, 0)}}, "100 1 1.98"},
		"the leader dies":           {[]reading{{at(100, 10, 0, 0), at(90)}, {nil, at(300, 10, 0, 0)}}, "100 0.5 0.99"},
		"a restart resets counts":   {[]reading{{at(100, 0, 5, 0)}, {at(120, 10, 0, 0)}}, "10 0.5 0.99"},
		"a member catches up":       {[]reading{{at(0), at(5000)}, {at(5020), at(5020)}}, "10 null null"},
		"a member comes back":       {[]reading{{nil, at(100)}, {at(120, 0, 900, 0), at(120, 10, 0, 0)}}, "10 0.5 0.99"},
		"a fenced member runs on":   {[]reading{{fenced, at(100)}, {at(120), at(120)}}, "10 null null"},
		"all replay their logs":     {[]reading{{at(5000)}, nil, {at(100)}, {at(5000)}}, "null null null"},
		"all have replayed":         {[]reading{{at(5000)}, nil, {at(100)}, {at(5000)}, {at(5020)}}, "10 null null"},
		"the page was disconnected": {[]reading{{at(100, 1, 0, 0)}, nil, {at(900, 50, 0, 0)}}, "null null null"},
	} {
		clusters, err := json.Marshal(spaced(test.readings))
		page.check(err)
		if got := evaluate[string](page, lastPoint, clusters); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
