package metrics

import (
	"cmp"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

const maxProfileSeconds = 300

// ServeProfile serves "go tool pprof" the profile that the path value "profile" names.
// To import net/http/pprof would also publish profiles on the default mux of the
// user's program, where nothing guards them.
func ServeProfile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("profile")
	switch profile := pprof.Lookup(name); {
	case name == "profile":
		record(w, r, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case name == "trace":
		record(w, r, trace.Start, trace.Stop)
	case profile == nil:
		http.Error(w, "choose profile, trace, heap, allocs, goroutine, block, mutex or threadcreate", http.StatusNotFound)
	default:
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		_ = profile.WriteTo(w, debug) // it fails only if the asker has gone
	}
}

func record(w http.ResponseWriter, r *http.Request, start func(io.Writer) error, stop func()) {
	seconds, err := strconv.Atoi(cmp.Or(r.FormValue("seconds"), "30"))
	if err != nil || seconds < 1 || seconds > maxProfileSeconds {
		http.Error(w, "seconds must be from 1 to "+strconv.Itoa(maxProfileSeconds), http.StatusBadRequest)
		return
	}
	if err := start(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer stop()
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
	case <-r.Context().Done():
	}
}
