package metrics_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/metrics"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func get(t *testing.T, address, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + address + path)
	testnodes.Equal(t, err, nil)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	testnodes.Equal(t, err, nil)
	return response.StatusCode, string(content)
}

// parse returns Lockstep's metrics by name, without the prefix. A histogram's value is its count.
// One with a group's label is there as "name group", and under its name as their sum.
func parse(t *testing.T, text string) map[string]float64 {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	testnodes.Equal(t, err, nil)
	values := map[string]float64{}
	for name, family := range families {
		if name, ours := strings.CutPrefix(name, "lockstep_"); ours {
			for _, m := range family.GetMetric() {
				value := m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
				values[name] += value
				for _, label := range m.GetLabel() {
					values[name+" "+label.GetValue()] = value
				}
			}
		}
	}
	return values
}

func TestMetricsFollowLoadAndFaults(t *testing.T) {
	c := testnodes.Run(t, 3, cluster.Config{})
	scrape := func(id int) map[string]float64 {
		status, text := get(t, c.Addresses[id-1], "/metrics")
		testnodes.Equal(t, status, http.StatusOK)
		return parse(t, text)
	}
	total := func(name string) float64 { return scrape(1)[name] + scrape(2)[name] + scrape(3)[name] }
	await := func(name string, want float64) {
		c.Eventually("member 1's "+name+" is right", func() bool { return scrape(1)[name] == want })
	}
	operator := rpc.NewClient(nil)
	defer operator.Close()
	operate := func(path string) {
		c.Eventually(path+" works", func() bool {
			_, err := rpc.Method[rpc.None, rpc.None](path).Call(c.Ctx, operator, c.Addresses[0], rpc.None{})
			return err == nil
		})
	}
	session := c.Dial()
	await("sessions", 1)

	const calls = 50
	before, commits := scrape(1), total("commit_seconds")
	for range calls {
		session.Do("timer 1h note late")
	}
	await("timers", calls)
	for _, name := range []string{"callbacks_total", "entries_total", "log_bytes_total", "apply_seconds", "position"} {
		c.Eventually(name+" has counted the calls", func() bool { return scrape(1)[name] >= before[name]+calls })
	}
	c.Eventually("commits and syncs are timed", func() bool {
		return total("commit_seconds") > commits && scrape(1)["sync_seconds"] > before["sync_seconds"]
	})
	c.Eventually("one member leads, and has the client", func() bool { return total("leader") == 1 && total("connections") == 1 })
	for name, want := range map[string]float64{
		"has_leader": 1, "lag_entries": 0, "service_version": 1, "service_version_supported": 1, "fenced": 0, "alarms": 0,
	} {
		await(name, want)
	}

	operate(string(admin.Snapshot))
	after := scrape(1)
	for name := range after {
		if strings.HasPrefix(name, "group") {
			t.Errorf("a cluster with no groups has %s", name)
		}
	}
	for _, name := range []string{"snapshot_seconds", "snapshot_bytes", "snapshot_position", "term", "disk_used_bytes", "disk_free_bytes"} {
		if after[name] <= 0 {
			t.Errorf("%s is %v", name, after[name])
		}
	}

	if _, err := session.Call(c.Ctx, []byte("panic")); err == nil {
		t.Fatal("the panic gave no error")
	}
	await("undone_total", 1)
	await("alarms", 1)
	testnodes.Equal(t, session.Close(), nil)
	operate(string(admin.Suspend))
	await("suspended", 1)
	c.Stop(2, 3)
	await("has_leader", 0)
}

func exposition(set *metrics.Set) string {
	recorder := httptest.NewRecorder()
	set.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func TestCountersLeaveOutEarlierProcessesAndNeverFall(t *testing.T) {
	var now metrics.Reading
	set := metrics.New(func() metrics.Reading { return now })
	for _, step := range []struct{ total, want uint64 }{{0, 0}, {1000, 0}, {1050, 50}, {900, 50}, {1060, 60}} {
		if step.total > 0 {
			now.Replicas = map[string]metrics.Replica{"default": {GroupStatus: peers.GroupStatus{Position: step.total, Applied: step.total, LogBytes: step.total}}}
		}
		values := parse(t, exposition(set))
		for _, name := range []string{"callbacks_total", "entries_total", "log_bytes_total"} {
			testnodes.Equal(t, values[name], float64(step.want))
		}
	}
}

func TestMetricsKeepToConventionsAndAreThoseOfTheManual(t *testing.T) {
	text := exposition(metrics.New(func() metrics.Reading {
		return metrics.Reading{Replicas: map[string]metrics.Replica{"a": {}}, Catalog: make([]admin.Group, 1)}
	}))
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
	manual, err := os.ReadFile("../../docs/monitoring.md")
	testnodes.Equal(t, err, nil)
	values := parse(t, text)
	for name := range values {
		if name, _, _ = strings.Cut(name, " "); !strings.Contains(string(manual), "`lockstep_"+name+"`") {
			t.Errorf("the manual lacks lockstep_%s", name)
		}
	}
	for _, mention := range regexp.MustCompile(`lockstep_(\w+)`).FindAllStringSubmatch(string(manual), -1) {
		if _, exists := values[strings.TrimSuffix(mention[1], "_bucket")]; !exists {
			t.Errorf("the manual names %s, which is no metric", mention[0])
		}
	}
}
