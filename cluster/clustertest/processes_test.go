package clustertest_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cluster/clustertest"
)

func TestOnlyAMemberThatExitsByItselfIsReported(t *testing.T) {
	t.Setenv("LOCKSTEP_LOG_LEVEL", "no member would start with this")
	members, err := clustertest.NewProcesses(1)
	check(err)
	defer func() { check(members.Close()) }()
	statuses := make(chan int, 3)
	members.OnExit = func(_ uint64, state *os.ProcessState) { statuses <- state.ExitCode() }
	func() {
		defer func() {
			if refusal := fmt.Sprint(recover()); !strings.Contains(refusal, "there is no member 2") {
				t.Fatal(refusal)
			}
		}()
		members.Kill(2)
	}()
	members.Kill(1) // which has not started

	check(members.Start(1))
	first := members.PID(1)
	if check(members.Start(1)); members.PID(1) != first {
		t.Fatal("a running member was started again")
	}
	_, err = members.Leader(t.Context())
	check(err)
	check(members.Stop(1))
	check(members.Start(1))
	members.Kill(1)

	members.Env = []string{"LOCKSTEP_MAX_SESSIONS=many"}
	check(members.Start(1))
	if status := <-statuses; status != 2 || !strings.Contains(members.Log(1), "LOCKSTEP_MAX_SESSIONS") {
		t.Fatalf("the first exit reported has the status %d:\n%s", status, members.Log(1))
	}
	if members.Stop(1) == nil {
		t.Fatal("Stop hides that the member failed")
	}
}

func TestWaitingForALeaderEndsWithTheCauseOnceNoMemberRuns(t *testing.T) {
	members, err := clustertest.NewProcesses(1, "--no-such-flag")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = members.Close() }()
	if err := members.Start(1); err != nil {
		t.Fatal(err)
	}
	if _, err := members.Leader(t.Context()); err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Fatal(err)
	}
}
