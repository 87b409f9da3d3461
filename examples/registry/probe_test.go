package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// patient starts a server to be probed, and returns its port.
func (r *rig) patient(handle http.HandlerFunc) int {
	server := httptest.NewServer(handle)
	r.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func TestProbesListAnInstanceByItsThresholdsUnderEachLeader(t *testing.T) {
	r := newRig(t)
	r.nodes("--anonymous", "all", "--probe-networks", "127.0.0.1/32")
	leader := r.leader()
	r.base = "http://" + r.members.Address(leader%3+1)
	var healthy atomic.Bool
	var inARow, redirected atomic.Int64
	port := r.patient(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.URL.Path != "/health/orders":
			redirected.Add(1)
		case healthy.Load():
			inARow.Add(1)
		default:
			inARow.Add(-1)
			http.Redirect(w, request, "/elsewhere", http.StatusFound)
		}
	})
	s := r.subscribe("orders")
	r.register("orders", "127.0.0.1", port, `{"healthPath":"/health/","interval":100,"failuresBeforeCritical":3,"successBeforePassing":2}`)
	r.awaitAnswer("/services/health?serviceId=orders", "it answered with the status 302")
	if failures := -inARow.Swap(0); failures < 3 || redirected.Load() > 0 {
		t.Fatalf("failing after %d probes and %d redirects", failures, redirected.Load())
	}
	healthy.Store(true)
	s.await("127.0.0.1")

	r.members.Kill(leader)
	healthy.Store(false)
	s.await("")
}

func TestAProbeGoesOnlyToAnAllowedNetworkWhateverItsNameIs(t *testing.T) {
	r := newRig(t)
	r.dev("--probe-networks", "127.0.0.2/32")
	port := r.patient(func(http.ResponseWriter, *http.Request) { t.Error("it was probed") })
	r.register("orders", "localhost", port, `{"healthPath":"/"}`)
	r.awaitAnswer("/services/health?serviceId=orders", "outside the registry's --probe-networks")
}

func TestAnInstanceThatFlapsFromTheStartFails(t *testing.T) {
	r := newRig(t)
	r.dev()
	var probes atomic.Int64
	port := r.patient(func(w http.ResponseWriter, _ *http.Request) {
		if probes.Add(1)%2 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	r.register("orders", "127.0.0.1", port, `{"healthPath":"/","interval":100,"failuresBeforeCritical":3,"successBeforePassing":2}`)
	r.awaitAnswer("/services/health?serviceId=orders", `"health":"failing"`)
}
