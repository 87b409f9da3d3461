package clustertest

import (
	"errors"
	"fmt"
	"os"
	"syscall"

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
	OnExit func(id int, state *os.ProcessState)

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
func (p *Processes) Start(ids ...int) error {
	p.members.Env, p.members.OnExit = p.Env, p.OnExit
	for _, id := range ids {
		if err := p.check(id); err != nil {
			return err
		}
		if p.members.Running(id) {
			continue
		}
		if err := p.members.Start(id); err != nil {
			return fmt.Errorf("starting member %d: %w", id, err)
		}
	}
	return nil
}

// Stop sends SIGTERM to members, and waits until they are gone. It fails if one did not
// exit cleanly, as one may that has only just started. Thaw a frozen member first.
func (p *Processes) Stop(ids ...int) (err error) {
	p.members.End(syscall.SIGTERM, ids...)
	for _, id := range ids {
		if state := p.Wait(id); state != nil && !state.Success() {
			err = errors.Join(err, fmt.Errorf("member %d did not stop cleanly (%v): see its log", id, state))
		}
	}
	return err
}

// Kill sends SIGKILL to members, and waits until they are gone.
func (p *Processes) Kill(ids ...int) { p.members.Kill(ids...) }

// Signal sends a signal to those of the members that are running: SIGSTOP freezes one, and SIGCONT thaws it.
func (p *Processes) Signal(signal syscall.Signal, ids ...int) { p.members.Signal(signal, ids...) }

// Wait waits for a member to exit, and returns how it did, or nil if it was never started.
func (p *Processes) Wait(id int) *os.ProcessState { return p.members.Wait(id) }

// PID is the id of a member's latest process. The member must have been started.
func (p *Processes) PID(id int) int { return p.members.PID(id) }

// Log is all that a member's processes have printed, until Close.
func (p *Processes) Log(id int) string { return p.members.Output(id) }

// Close kills every member, and removes their data and logs.
func (p *Processes) Close() error {
	p.members.Close()
	return os.RemoveAll(p.dir)
}
