package metrics_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestAMemberServesProfiles(t *testing.T) {
	c := testnodes.Run(t, 1, cluster.Config{})
	for _, test := range []struct {
		target string
		status int
		holds  string
	}{
		{"heap", http.StatusOK, "inuse_space"},
		{"goroutine?debug=1", http.StatusOK, "lockstep/cluster."},
		{"profile?seconds=1", http.StatusOK, "nanoseconds"},
		{"trace?seconds=1", http.StatusOK, " trace\x00"},
		{"profile?seconds=0", http.StatusBadRequest, "from 1 to 300"},
		{"trace?seconds=301", http.StatusBadRequest, "from 1 to 300"},
		{"cpu", http.StatusNotFound, "choose profile"},
	} {
		status, body := get(t, c.Addresses[0], "/debug/pprof/"+test.target)
		if unzipper, err := gzip.NewReader(strings.NewReader(body)); err == nil {
			content, err := io.ReadAll(unzipper)
			testnodes.Equal(t, err, nil)
			body = string(content)
		}
		if status != test.status || !strings.Contains(body, test.holds) {
			t.Errorf("%s: got %d %.80q, want %d with %q", test.target, status, body, test.status, test.holds)
		}
	}

	if pprof.StartCPUProfile(io.Discard) == nil { // or else go test is taking one
		defer pprof.StopCPUProfile()
	}
	status, _ := get(t, c.Addresses[0], "/debug/pprof/profile")
	testnodes.Equal(t, status, http.StatusConflict)
}

func TestProfilesStayOffTheProgramsDefaultMux(t *testing.T) {
	_, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/pprof/heap", nil))
	testnodes.Equal(t, pattern, "")
}
