package servicetest_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

func TestAdvanceStopsAtEachDeadlineAndRestoreKeepsEverything(t *testing.T) {
	c := servicetest.New(t, testservice.New)
	s := c.Open()
	_, stream, err := s.Watch("t", []byte("timer 1h timer 1h publish t second; timer 90m publish t first"))
	if err != nil {
		t.Fatal(err)
	}
	before := c.Service()
	c.Restore()
	c.Advance(2 * time.Hour)
	if got := fmt.Sprintf("%s %s %s", stream.Take(), stream.Take(), s.Events().Take()); got != "[first second] [] [welcome]" || c.Service() == before {
		t.Fatal(got)
	}
}

func TestErrorsLookAsTheyWouldToAClient(t *testing.T) {
	c := servicetest.New(t, testservice.New)
	s := c.Open()
	if _, err := s.Call([]byte("fail NO why")); !errors.Is(err, &service.Error{Code: "NO"}) {
		t.Fatal(err)
	}
	if _, err := c.Query([]byte("what")); service.CodeOf(err) != "UNKNOWN" {
		t.Fatal(err)
	}
	s.Close()
	if _, err := s.Call([]byte("add 1")); err == nil {
		t.Fatal("a closed session was served")
	}
}

func TestALeaderTasksSessionEndsWithItsLeader(t *testing.T) {
	c := servicetest.New(t, testservice.New)
	task := c.OpenLeaderTask()
	c.NewLeader()
	if reason, _ := task.Closed(); reason != service.ClosedByNewLeader {
		t.Fatal(reason)
	}
}

func TestKeysAndExpiryWorkAsInACluster(t *testing.T) {
	c := servicetest.New(t, testservice.New)
	for range 2 {
		s := c.Open()
		total, err := s.CallWithKey("k", []byte("add 1"))
		s.Expire()
		if reason, _ := s.Closed(); string(total) != "1" || reason != service.ClosedByTimeout {
			t.Fatal(string(total), reason, err)
		}
	}
}

// recorder is a test whose failure is what another test looks for.
type recorder struct {
	testing.TB

	failure string
}

func (r *recorder) Fatal(args ...any) { r.failure = fmt.Sprint(args...) }

func TestAPanicInATimerFailsTheTest(t *testing.T) {
	inner := &recorder{TB: t}
	c := servicetest.New(inner, testservice.New)
	_, _ = c.Open().Call([]byte("timer 1h panic"))
	if c.Advance(time.Hour); inner.failure == "" {
		t.Fatal("the test passed")
	}
}

func Example() {
	t := new(testing.T) // in a test, the test's own
	c := servicetest.New(t, testservice.New)
	_, _ = c.Open().Call([]byte("timer 24h add 5"))
	c.Restore()
	c.Advance(24 * time.Hour)
	total, err := c.Query([]byte("total"))
	fmt.Println(string(total), err)
	// Output: 5 <nil>
}
