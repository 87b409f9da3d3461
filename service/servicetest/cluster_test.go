package servicetest_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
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
	c.Restore()
	c.Advance(2 * time.Hour)
	if got := fmt.Sprintf("%s %s %s", stream.Take(), stream.Take(), s.Events().Take()); got != "[first second] [] [welcome]" {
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

func TestAQueryHasItsSessionsCaller(t *testing.T) {
	answer, _ := servicetest.New(t, testservice.New).OpenLeaderTask().Query([]byte("task"))
	equal(t, string(answer), "true")
}

func TestTheServicesLogIsShownOnce(t *testing.T) {
	equal(t, strings.Count(record(t, script(testservice.New, "log hello")).log, "hello"), 1)
}

func TestABacklogOfTimersDrainsBeforeACall(t *testing.T) {
	c := servicetest.New(t, testservice.New, servicetest.Reruns(0))
	s := c.Open()
	call(t, s, "timers 5000 add 1")
	c.Advance(time.Second)
	equal(t, call(t, s, "add 0"), "5000")
}

func TestPanicsInTimersAndQueriesAreSurvived(t *testing.T) {
	c := servicetest.New(t, testservice.New, servicetest.SurvivePanics())
	s := c.Open()
	call(t, s, "timer 1s add 1; timer 2s add 2; timer 3s add 4; timer 4s add 8, panic; timer 4s add 16, panic; timer 4s add 32")
	c.Advance(time.Hour)
	_, err := c.Query([]byte("panic"))
	equal(t, service.CodeOf(err), service.CodePanic)
	equal(t, call(t, s, "add 0"), "39")
}

func TestTheEndOfTimeIsRefused(t *testing.T) {
	mustFail(t, func(t testing.TB) { servicetest.New(t, testservice.New).Advance(math.MaxInt64) }, "ends in the year 2262")
}
