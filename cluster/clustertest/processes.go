package clustertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// role is read as the process starts, so that a member exits with its parent whatever its main does.
var role = testcluster.Role()

// IsMember reports whether [Processes] started this process. A test binary must then call cli.Main:
//
//	func TestMain(m *testing.M) {
//		if clustertest.IsMember() {
//			main()
//		}
//		m.Run()
//	}
func IsMember() bool { return role != "" }

// Processes is a cluster whose members are this binary, started again with the command "node"
// of package cli. They get neither this process's LOCKSTEP_ variables nor its Ctrl-C, and
// exit when it does, even if it is killed. It is not safe for concurrent use.
type Processes struct {
	// Env is added to the environment of the members that start from now on.
	Env []string
	// OnExit, if set, is told of each member, started from now on, that exits other than by
	// Stop, Kill or Close. It is called on a goroutine of its own.
	OnExit func(id uint64, state *os.ProcessState)

	addresses
	dir     string
	members *testcluster.Cluster
}

// NewProcesses returns a cluster with no member running. Each gets the flags, besides
// --id, --members and --dir.
func NewProcesses(members int, flags ...string) (*Processes, error) {
	if IsMember() { // or each would run the tests, and start more
		return nil, errors.New("this process was started as a member: have TestMain call cli.Main if clustertest.IsMember()")
	}
	dir, err := os.MkdirTemp("", "clustertest-")
	if err != nil {
		return nil, err
	}
	c := testcluster.New("member", dir, members, flags...)
	c.Isolated = true
	return &Processes{addresses: c.Addresses, dir: dir, members: c}, nil
}

// Start starts those of the members that are not running, and does not wait for them to listen.
// The cluster is founded when all are up.
func (p *Processes) Start(ids ...uint64) error {
	p.members.Env, p.members.OnExit = p.Env, nil
	if onExit := p.OnExit; onExit != nil {
		p.members.OnExit = func(id int, state *os.ProcessState) { onExit(uint64(id), state) }
	}
	for _, id := range p.known(ids...) {
		if p.members.Running(id) {
			continue
		}
		if err := p.members.Start(id); err != nil {
			return fmt.Errorf("starting member %d: %w", id, err)
		}
	}
	return nil
}

// Leader is as for [Nodes], but gives up once no member runs, with the end of a log.
func (p *Processes) Leader(ctx context.Context, options ...client.DialOption) (uint64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running []<-chan struct{}
	for _, id := range p.members.IDs() {
		if p.members.Running(id) {
			running = append(running, p.members.Exited(id))
		}
	}
	go func() {
		for _, exited := range running {
			select {
			case <-exited:
			case <-ctx.Done():
				return
			}
		}
		const tail = 500
		log := p.members.Output(1)
		cancel(fmt.Errorf("no member runs, and the log of member 1 ends %q", log[max(0, len(log)-tail):]))
	}()
	return p.addresses.Leader(ctx, options...)
}

// Stop sends SIGTERM to members, and waits until they are gone. It fails if one did not
// exit cleanly, as one may that has only just started. Thaw a frozen member first.
func (p *Processes) Stop(ids ...uint64) (err error) {
	p.members.End(syscall.SIGTERM, p.known(ids...)...)
	for _, id := range ids {
		if state := p.Wait(id); state != nil && !state.Success() {
			err = errors.Join(err, fmt.Errorf("member %d did not stop cleanly (%v): see its log", id, state))
		}
	}
	return err
}

// Kill sends SIGKILL to members, and waits until they are gone.
func (p *Processes) Kill(ids ...uint64) { p.members.Kill(p.known(ids...)...) }

// Signal sends a signal to those of the members that are running: SIGSTOP freezes one, and SIGCONT thaws it.
func (p *Processes) Signal(signal syscall.Signal, ids ...uint64) {
	p.members.Signal(signal, p.known(ids...)...)
}

// Wait waits for a member to exit, and returns how it did, or nil if it was never started.
func (p *Processes) Wait(id uint64) *os.ProcessState { return p.members.Wait(p.known(id)[0]) }

// PID is the id of a member's latest process. The member must have been started.
func (p *Processes) PID(id uint64) int { return p.members.PID(p.known(id)[0]) }

// Log is all that a member's processes have printed, until Close.
func (p *Processes) Log(id uint64) string { return p.members.Output(p.known(id)[0]) }

// Close kills every member, and removes their data and logs.
func (p *Processes) Close() error {
	p.members.Close()
	return os.RemoveAll(p.dir)
}
