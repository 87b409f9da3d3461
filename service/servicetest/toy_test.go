package servicetest_test

import (
	"encoding/json"
	"testing"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// toy is a service made of functions. Its snapshot is the exported fields of S.
type toy[S any] struct {
	state S

	make    func(s *S)
	message func(s *S, c service.Cluster, msg []byte) []byte
	timer   func(s *S, c service.Cluster, t timers.Timer)
	query   func(s *S, q []byte) []byte
	saving  func(s *S)
	loaded  func(s *S)
}

func (y toy[S]) new() service.ClusteredService {
	if y.make != nil {
		y.make(&y.state)
	}
	return &y
}

// script is a test that sends each message, or asks it if it starts with "?".
func (y toy[S]) script(messages ...string) func(testing.TB) { return script(y.new, messages...) }

func script(newService func() service.ClusteredService, messages ...string) func(testing.TB) {
	return func(t testing.TB) {
		s := servicetest.New(t, newService).Open()
		for _, msg := range messages {
			if msg[0] == '?' {
				_, _ = s.Query([]byte(msg))
			} else {
				call(t, s, msg)
			}
		}
	}
}

func (y *toy[S]) OnSessionMessage(c service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	return y.message(&y.state, c, msg), nil
}

func (y *toy[S]) OnTimerEvent(c service.Cluster, t timers.Timer) { y.timer(&y.state, c, t) }

func (y *toy[S]) OnQuery(_ service.View, _ service.Caller, q []byte) ([]byte, error) {
	return y.query(&y.state, q), nil
}

func (y *toy[S]) OnTakeSnapshot(w *snapshot.Writer) error {
	if y.saving != nil {
		y.saving(&y.state)
	}
	return json.NewEncoder(w).Encode(&y.state)
}

func (y *toy[S]) OnLoadSnapshot(r *snapshot.Reader) error {
	err := json.NewDecoder(r).Decode(&y.state)
	if y.loaded != nil {
		y.loaded(&y.state)
	}
	return err
}
