package safetytest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/inject"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// patience ends a test that is stuck. None should come near it.
const patience = 90 * time.Second

// commandVariable makes this binary the bank's, for commands other than node.
const commandVariable = "BANK_COMMAND"

func TestMain(m *testing.M) {
	if testcluster.Role() != "" || os.Getenv(commandVariable) != "" {
		debug.SetMaxStack(1 << 20)
		if dir := os.Getenv(fatalDiskVariable); dir != "" {
			inject.Disk = &fatalDisk{dir: dir}
		}
		cli.Main(newBank)
	}
	// So that compiling the tool counts towards no test's patience.
	if output, err := exec.Command("go", "run", "../../cmd/lockstep", "--help").CombinedOutput(); err != nil {
		panic(string(output))
	}
	os.Exit(m.Run())
}

// rig is a cluster of banks, and a client of it.
type rig struct {
	*testcluster.Cluster

	t      *testing.T
	ctx    context.Context
	client *client.Client
	rpc    *rpc.Client
	// binary and flags apply to the next start.
	binary, flags []string

	stopping atomic.Bool
	load     sync.WaitGroup
	moves    atomic.Int64 // acknowledged
}

func newRig(t *testing.T, members int, flags ...string) *rig {
	t.Helper()
	t.Parallel()
	r := newIdleRig(t, members, flags...)
	r.start(r.IDs()...)
	r.client = r.dial()
	return r
}

// newIdleRig has no member running, and no client.
func newIdleRig(t *testing.T, members int, flags ...string) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	r := &rig{Cluster: testcluster.New("bank", t.TempDir(), members), t: t, ctx: ctx, rpc: rpc.NewClient(nil), binary: os.Args[:1], flags: flags}
	var list []string
	for i, address := range r.Addresses {
		list = append(list, fmt.Sprintf("%d=%s", i+1, address))
	}
	r.Command = func(id int) *exec.Cmd {
		args := slices.Concat(r.binary, []string{"node", "--id", strconv.Itoa(id), "--members", strings.Join(list, ","), "--dir", r.Dir(id)}, r.flags)
		return exec.Command(args[0], args[1:]...)
	}
	t.Cleanup(func() {
		cancel()
		r.load.Wait()
		r.Close()
		for _, id := range r.IDs() {
			if strings.Contains(r.Output(id), "DATA RACE") {
				t.Errorf("member %d raced", id)
			}
			if t.Failed() {
				t.Logf("member %d:\n%.6000s", id, r.Output(id))
			}
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start(ids ...int) {
	r.t.Helper()
	r.must(r.Start(ids...))
}

func (r *rig) dial() *client.Client {
	r.t.Helper()
	c, err := client.Dial(r.ctx, r.Addresses, client.WithSessionTimeout(patience))
	r.must(err)
	r.t.Cleanup(func() { go c.Close() }) //nolint:errcheck // the cluster is about to be killed
	return c
}

func (r *rig) call(msg string) error {
	_, err := r.client.Call(r.ctx, []byte(msg))
	return err
}

func (r *rig) move(count int) {
	r.t.Helper()
	for range count {
		r.must(r.call("move"))
		r.moves.Add(1)
	}
}

// startLoad keeps a pipeline busy. Its replies must be numbered in order, and none may fail.
func (r *rig) startLoad() {
	last := 0
	p := r.dial().Pipeline(func(reply []byte, err error) {
		var number int
		if _, scanErr := fmt.Sscan(string(reply), &number); r.ctx.Err() == nil && (err != nil || scanErr != nil || number <= last) {
			r.t.Errorf("after move %d came the reply %q, %v", last, reply, err)
		}
		last = number
		r.moves.Add(1)
	}, client.WithWindow(50))
	r.load.Go(func() {
		for !r.stopping.Load() && p.Send(r.ctx, []byte("move")) == nil {
			time.Sleep(50 * time.Microsecond) // it leaves the cores to other tests
		}
		_ = p.Flush(r.ctx) // a missing reply shows in the count
	})
	r.awaitProgress()
}

func (r *rig) awaitProgress() {
	r.t.Helper()
	before := r.moves.Load()
	r.eventually("the load makes progress", func() bool { return r.moves.Load() > before+200 })
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for !holds() {
		if r.ctx.Err() != nil || r.t.Failed() {
			r.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (r *rig) leader() int {
	r.t.Helper()
	id, err := testcluster.Leader(r.ctx, r.Addresses)
	r.must(err)
	return id
}

func (r *rig) status(id int) peers.Status {
	status, _ := testcluster.Status(r.ctx, r.Addresses[id-1])
	return status
}

// awaitOutput returns the first group of a pattern, once a member has printed it.
func (r *rig) awaitOutput(id int, pattern string) (group string) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("member %d prints %q", id, pattern), func() bool {
		found := regexp.MustCompile(pattern + "()").FindStringSubmatch(r.Output(id))
		if found != nil {
			group = found[1]
		}
		return found != nil
	})
	return group
}

// settle stops the load, and returns the state once every member has the same.
func (r *rig) settle() string {
	r.t.Helper()
	r.stopping.Store(true)
	r.load.Wait()
	state, err := r.client.Query(r.ctx, nil)
	r.must(err)
	for _, address := range r.Addresses {
		r.eventually(address+" has the leader's state", func() bool {
			own, err := r.client.Query(r.ctx, nil, client.StaleAt(address))
			return err == nil && string(own) == string(state)
		})
	}
	return string(state)
}

// finish checks that no money was made or lost, and that each move counted once.
func (r *rig) finish() {
	r.t.Helper()
	if state := r.settle(); !strings.HasPrefix(state, fmt.Sprint(0, r.moves.Load(), " ")) {
		r.t.Fatalf("after %d moves the total, the moves and the balances are %s", r.moves.Load(), state)
	}
}

func (r *rig) expectNoDivergence(ids ...int) {
	r.t.Helper()
	for _, id := range ids {
		if strings.Contains(r.Output(id), "DIVERGENCE") {
			r.t.Errorf("member %d was fenced", id)
		}
	}
}

func (r *rig) others(id int) []int {
	return slices.DeleteFunc(r.IDs(), func(other int) bool { return other == id })
}

// lockstep runs the operator's tool.
func (r *rig) lockstep(args ...string) error {
	args = append([]string{"run", "../../cmd/lockstep", "--cluster", strings.Join(r.Addresses, ",")}, args...)
	if output, err := exec.CommandContext(r.ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
