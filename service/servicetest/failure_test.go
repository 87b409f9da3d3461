package servicetest_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/service/servicetest"
)

// recorder is a test whose failure is what another test looks for.
type recorder struct {
	testing.TB

	failure, log string
	cleanups     []func()
}

func (r *recorder) Log(args ...any)                   { r.log += fmt.Sprintln(args...) }
func (r *recorder) Cleanup(f func())                  { r.cleanups = append(r.cleanups, f) }
func (r *recorder) Logf(format string, args ...any)   { r.log += fmt.Sprintf(format, args...) + "\n" }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

func (r *recorder) Fatal(args ...any) {
	r.failure += fmt.Sprint(args...)
	runtime.Goexit()
}

// record runs a test and its cleanups.
func record(t *testing.T, test func(testing.TB)) *recorder {
	r := &recorder{TB: t}
	run := func(f func()) {
		done := make(chan struct{})
		go func() { defer close(done); f() }()
		<-done
	}
	run(func() { test(r) })
	for _, cleanup := range slices.Backward(r.cleanups) {
		run(cleanup)
	}
	return r
}

// mustFail requires a test to fail with a message that has all these parts.
func mustFail(t *testing.T, test func(testing.TB), parts ...string) {
	t.Helper()
	failure := record(t, test).failure
	t.Log(failure)
	for _, part := range parts {
		if !strings.Contains(failure, part) {
			t.Errorf("the failure lacks %q", part)
		}
	}
}

// call requires a reply.
func call(t testing.TB, s *servicetest.Session, msg string) string {
	t.Helper()
	reply, err := s.Call([]byte(msg))
	if err != nil {
		t.Fatalf("%s: %v", msg, err)
	}
	return string(reply)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
