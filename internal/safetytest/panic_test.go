package safetytest

import (
	"errors"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/service"
)

func TestAPanicBetweenDebitAndCreditChangesNothingAlsoAfterRestarts(t *testing.T) {
	r := newRig(t, 3, "--snapshot-after=2MiB")
	r.startLoad()
	for round := range 3 {
		for range 3 {
			if err := r.call("panic all"); service.CodeOf(err) != service.CodePanic || strings.Contains(err.Error(), "debit") {
				t.Fatalf("the sender got %v", err)
			}
			r.must(r.call("later"))
		}
		if round > 0 { // most often before the snapshot that follows a panic
			r.Kill(r.IDs()...)
			r.start(r.IDs()...)
		}
		r.awaitProgress()
	}
	r.finish()
	r.expectNoDivergence(r.IDs()...)
	r.awaitOutput(1, `between debit and credit.*position=\d+(?s:.*)bank_test.go`)
}

func TestAStackOverflowIsNamedAndGotPastWithSkip(t *testing.T) {
	r := newRig(t, 3)
	r.startLoad()
	result := make(chan error)
	go func() { result <- r.call("overflow all") }()

	// As under a supervisor, members are started again until one refuses.
	const refusal = "both ended inside the callback at position "
	refused := 0
	r.eventually("a member names the position", func() bool {
		for _, id := range r.IDs() {
			select {
			case <-r.Exited(id):
				if strings.Contains(r.Output(id), refusal) {
					refused = id
					return true
				}
				r.start(id)
			default:
			}
		}
		return false
	})
	position := r.awaitOutput(refused, refusal+`(\d+)`)
	r.awaitOutput(refused, "the last run ended inside the callback at position "+position)

	r.Kill(r.IDs()...)
	if output, status := r.command(nil, "replay", r.Dir(refused), "--until", position); status == 0 || !strings.Contains(output, `"overflow all"`) {
		t.Fatalf("replay does not show the message before it crashes:\n%.2000s", output)
	}
	r.flags = []string{"--skip", position}
	r.start(r.IDs()...)
	if err := <-result; service.CodeOf(err) != service.CodePanic {
		t.Fatalf("the sender got %v", err)
	}
	r.awaitProgress()

	skipped, _ := strconv.ParseUint(position, 10, 64)
	for _, id := range r.IDs() {
		r.eventually("a snapshot makes the flag needless", func() bool { return r.status(id).SnapshotPosition >= skipped })
		r.Signal(syscall.SIGTERM, id)
		r.Wait(id)
		r.flags = nil
		r.start(id)
		r.awaitProgress()
	}
	r.finish()
	r.expectNoDivergence(r.IDs()...)
	r.awaitOutput(1, "left out the callback at position "+position+"(?s:.*)--skip is not needed")
}

func TestAHungMemberIsNamedAndTheOthersCarryOn(t *testing.T) {
	for name, pick := range map[string]func(leader int) int{
		"leader":   func(leader int) int { return leader },
		"follower": func(leader int) int { return leader%3 + 1 },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 3, "--hang-timeout=1s")
			r.startLoad()
			hung := pick(r.leader())
			r.must(r.call("hang " + strconv.Itoa(hung)))
			position := r.awaitOutput(hung, `restart every member with --skip (\d+)(?s:.*)bank_test.go`)
			for range 5 { // more than it may queue
				r.awaitProgress()
			}
			if status := r.status(hung); r.leader() == hung || !strings.Contains(strings.Join(status.Alarms, ""), position) {
				t.Fatalf("the hung member says %+v", status)
			}
			removal := manage.Change{Action: manage.Remove, Member: uint64(r.others(hung)[0])}
			if _, err := admin.ChangeMembers.Call(r.ctx, r.rpc, r.Addresses[r.leader()-1], removal); err == nil || !strings.Contains(err.Error(), "lose its majority") {
				t.Fatalf("removing a healthy member: %v", err)
			}
			r.Signal(syscall.SIGTERM, hung)
			if state := r.Wait(hung); state.ExitCode() != 1 {
				t.Fatalf("it ended with %v", state)
			}
			r.awaitProgress()
			if _, err := r.client.Query(r.ctx, nil, client.Stale()); errors.Is(err, client.ErrNotSent) {
				t.Fatal(err)
			}
		})
	}
}
