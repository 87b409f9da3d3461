package safetytest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/testcluster"
)

func TestADivergedMemberIsHealedAndLaterLeadersHaveTheMajoritysState(t *testing.T) {
	for name, fault := range map[string]struct {
		message  string
		onLeader bool
	}{
		"follower": {"diverge", false},
		"leader":   {"diverge", true},
		"leader, with panics at positions still to come": {"timers", true},
		"follower alone panics":                          {"panic", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 3, "--snapshot-after=1MiB")
			r.startLoad()
			odd := r.leader()
			if !fault.onLeader {
				odd = odd%3 + 1
			}
			before := r.status(odd).Position
			r.must(r.call(fault.message + " " + strconv.Itoa(odd)))

			span := r.awaitOutput(odd, fmt.Sprintf(`DIVERGENCE: the outputs of member %d differed from the cluster's \D+ ([\d and]+),`, odd))
			r.awaitOutput(odd, "rebuilt the service from the leader's state")
			for _, other := range r.others(odd) {
				r.awaitOutput(other, fmt.Sprintf(`member %d diverged \D+ %s`, odd, span))
			}
			if incident := r.status(odd).Incident; incident.Count != 1 || incident.Span.Last <= before {
				t.Fatalf("it reports %+v, and was sound at position %d", incident, before)
			}
			r.eventually("the healed state is on disk", func() bool {
				record, _ := os.ReadFile(filepath.Join(r.Dir(odd), "raft", "groups", "1", "divergence.json"))
				return strings.Contains(string(record), `"fenced":false`)
			})

			r.Kill(odd)
			r.start(odd)
			r.eventually("it leads", func() bool {
				_, err := admin.TransferLeader.Call(r.ctx, r.rpc, r.Addresses[odd-1], admin.Target{Member: uint64(odd)})
				return err == nil
			})
			r.awaitProgress()
			if r.status(odd).Incident == nil {
				t.Fatal("the alarm did not outlast a restart")
			}
			r.Kill(odd)
			r.awaitProgress()
			r.start(odd)
			r.finish()
			r.expectNoDivergence(r.others(odd)...)

			r.must(r.lockstep("clear-alarms"))
			for _, id := range r.IDs() {
				r.eventually("the alarms are gone", func() bool { return len(r.status(id).Alarms) == 0 })
			}
		})
	}
}

func TestWithNoMajorityTheLeaderIsTheReferenceEvenOnAnIdleCluster(t *testing.T) {
	r := newRig(t, 3)
	r.move(3)
	leader := r.leader()
	seen, err := r.client.Call(r.ctx, []byte("unlucky"))
	r.must(err)
	for _, follower := range r.others(leader) {
		r.awaitOutput(follower, "rebuilt the service from the leader's state")
	}
	if state := r.settle(); !strings.Contains(state, "[0:"+string(seen)) {
		t.Fatalf("the client saw %s, and the state is %s", seen, state)
	}
	r.expectNoDivergence(leader)
}

func TestWhenOnlyFencedMembersRemainTheOperatorPicksOne(t *testing.T) {
	r := newRig(t, 3)
	r.move(3)
	reference := func(id int) error {
		_, err := admin.Reference.Call(r.ctx, r.rpc, r.Addresses[0], admin.Target{Member: uint64(id)})
		return err
	}
	if err := reference(2); err == nil || !strings.Contains(err.Error(), "not fenced") {
		t.Fatalf("a sound member as the reference: %v", err)
	}
	// The same binary, which now replays differently on every member alike.
	r.Kill(r.IDs()...)
	r.binary = []string{"env", feeVariable + "=1", os.Args[0]}
	for range 2 { // the fence outlasts a restart
		r.Kill(r.IDs()...)
		r.start(r.IDs()...)
		for _, id := range r.IDs() {
			r.eventually("all are fenced", func() bool {
				return strings.Contains(strings.Join(r.status(id).Alarms, ""), "lockstep reference") && r.status(id).Incident != nil
			})
		}
	}
	brief, cancel := context.WithTimeout(r.ctx, 300*time.Millisecond)
	defer cancel()
	if state, err := r.client.Query(brief, nil, client.Stale()); err == nil {
		t.Fatalf("a fenced member answered %s", state)
	}

	// Without the cause they lift their own fences.
	faulty := r.binary
	r.Kill(r.IDs()...)
	r.binary = os.Args[:1]
	r.start(1)
	r.awaitOutput(1, "no longer fenced")
	r.Kill(1)
	r.must(os.RemoveAll(r.Dir(1)))

	r.binary = faulty
	r.start(r.IDs()...)
	r.eventually("the operator's choice is taken", func() bool { return r.lockstep("reference", "2") == nil })
	r.move(1)
	if state := r.settle(); !strings.HasPrefix(state, "-4 4 ") {
		t.Fatalf("the state is %s", state)
	}
}

func TestARebuildThatLosesStateIsNotOutvotedIntoTheTruth(t *testing.T) {
	r := newRig(t, 3)
	r.must(r.call("tally"))
	for _, id := range r.IDs() {
		r.eventually("it has a snapshot without the tally", func() bool {
			taken, _ := admin.Snapshot.Call(r.ctx, r.rpc, r.Addresses[id-1], admin.Target{})
			return taken.Position >= 4
		})
	}
	r.must(r.call("tally"))
	go r.call("panic all") //nolint:errcheck // nobody answers
	for _, id := range r.IDs() {
		r.eventually("all are fenced", func() bool { return r.status(id).Fenced && r.status(id).Incident != nil })
	}
}

func TestADivergedMemberAndOneFarBehindDoNotStallTheCluster(t *testing.T) {
	r := newRig(t, 3, "--snapshot-after=64KiB")
	leader := r.leader()
	odd, behind := r.others(leader)[0], r.others(leader)[1]
	r.Kill(behind)
	r.move(200)
	r.must(r.call("diverge " + strconv.Itoa(odd)))
	r.move(3)
	r.Kill(leader)
	r.start(behind)
	r.eventually("the dispute is settled", func() bool { return r.status(odd).Leader != 0 && !r.status(odd).Disputing })
	r.eventually("the cluster goes on, or needs its operator", func() bool {
		_, _ = admin.Reference.Call(r.ctx, r.rpc, r.Addresses[odd-1], admin.Target{})
		return r.status(behind).Position > 200 && !r.status(odd).Fenced
	})
	r.move(1)
}

func TestABinaryThatWouldReplayHistoryDifferentlyStopsAndSaysWhere(t *testing.T) {
	r := newRig(t, 1)
	r.move(3)
	r.eventually("the member has noted its binary", func() bool {
		_, err := os.Stat(filepath.Join(r.Dir(1), "raft", "groups", "1", "divergence.json"))
		return err == nil
	})
	r.Kill(1)
	executable, err := os.Executable()
	r.must(err)
	other := filepath.Join(t.TempDir(), "bank")
	if output, err := exec.Command("sh", "-c", `cp "$0" "$1" && echo >>"$1"`, executable, other).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r.binary = []string{"env", feeVariable + "=1", other}
	r.start(1)
	if state := r.Wait(1); state.ExitCode() != 1 {
		t.Fatalf("it ended with %v", state)
	}
	r.awaitOutput(1, "replays the log differently from the one that wrote it, at position 4")

	r.binary, r.flags = os.Args[:1], []string{"--skip", "5"}
	r.start(1)
	r.Wait(1)
	r.awaitOutput(1, "--skip 5 leaves out a callback that the cluster has run")

	r.flags = nil
	r.start(1)
	r.finish()
	r.Signal(syscall.SIGTERM, 1)
	r.Wait(1)
	r.binary = []string{other}
	r.start(1)
	r.move(1)
	r.finish()
}

func TestDevStopsWithABannerWhenItsReplicasDiverge(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for { // dev needs three free ports in a row
		address := testcluster.FreeAddresses(1)[0]
		cmd := exec.CommandContext(ctx, os.Args[0], "dev", "--port", strings.TrimPrefix(address, "127.0.0.1:"))
		cmd.Env = append(os.Environ(), commandVariable+"=1")
		running, stopped := context.WithCancel(ctx)
		go func() {
			if c, err := client.Dial(running, []string{address}); err == nil {
				_, _ = c.Call(running, []byte("move"))
				_, _ = c.Call(running, []byte("unlucky"))
				_ = c.Close()
			}
		}()
		output, _ := cmd.CombinedOutput()
		if stopped(); strings.Contains(string(output), "is in use") {
			continue
		}
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "THE REPLICAS HAVE DIVERGED") {
			t.Fatalf("dev ended with %v:\n%s", cmd.ProcessState, output)
		}
		return
	}
}
