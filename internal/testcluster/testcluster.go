// Package testcluster runs members as real processes on loopback, for tests and
// benchmarks. The processes are the caller's own binary, started again.
// Package clustertest offers users a part of it.
package testcluster

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/lockstep/lockstep/internal/command"
)

const roleVariable = "TESTCLUSTER_ROLE"

// Role is what this process was started as by a [Cluster], or else empty.
// A process with a role exits when its parent does.
func Role() string {
	role := os.Getenv(roleVariable)
	if role != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
	}
	return role
}

// Cluster is members 1 to n. It is not safe for concurrent use.
type Cluster struct {
	// Addresses[i] is that of member i+1.
	Addresses []string
	// Command, if set, gives the program to run as a member in place of this
	// binary. That program must exit when its standard input ends.
	Command func(id int) *exec.Cmd
	// Env is added to the environment of the members that start from now on.
	Env []string
	// Isolated keeps this process's LOCKSTEP_ variables and its Ctrl-C from those members.
	Isolated bool
	// OnExit, if set, is told of each of them that exits other than by End, Kill or Close.
	OnExit func(id int, state *os.ProcessState)

	role      string
	dir       string
	flags     []string
	processes map[int]*process
}

type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	ended  atomic.Bool // on purpose
}

// New returns a cluster that has no member running. Each is started with the
// command line of cli's "node", and the given flags.
func New(role, dir string, members int, flags ...string) *Cluster {
	return &Cluster{Addresses: FreeAddresses(members), role: role, dir: dir, flags: flags, processes: map[int]*process{}}
}

// IDs returns the members' ids.
func (c *Cluster) IDs() []int {
	ids := make([]int, len(c.Addresses))
	for i := range ids {
		ids[i] = i + 1
	}
	return ids
}

// Grow makes room for one more member, and returns its id.
func (c *Cluster) Grow() int {
	c.Addresses = append(c.Addresses, "")
	c.Move(len(c.Addresses))
	return len(c.Addresses)
}

// Move gives a member a new address, for its next start.
func (c *Cluster) Move(id int) {
	address := FreeAddresses(1)[0]
	c.Addresses = slices.Clone(c.Addresses) // callers may hold the old list
	c.Addresses[id-1] = address
}

// Members is the value of --members.
func (c *Cluster) Members() string {
	members := command.Members{}
	for i, address := range c.Addresses {
		members[uint64(i+1)] = address
	}
	return members.String()
}

// Dir is a member's data directory.
func (c *Cluster) Dir(id int) string { return filepath.Join(c.dir, strconv.Itoa(id)) }

// Output is all that a member's processes have printed.
func (c *Cluster) Output(id int) string {
	output, _ := os.ReadFile(c.Dir(id) + ".log") // there is none before its first start
	return string(output)
}

// Start starts members.
func (c *Cluster) Start(ids ...int) error {
	for _, id := range ids {
		var err error
		if c.Command != nil {
			err = c.start(id, c.Command(id))
		} else {
			err = c.StartWith(id, "node", "--id", strconv.Itoa(id), "--members", c.Members(), "--dir", c.Dir(id))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// StartWith starts a member with a command line of its own, followed by the cluster's flags.
func (c *Cluster) StartWith(id int, args ...string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	return c.start(id, exec.Command(binary, slices.Concat(args, c.flags)...))
}

func (c *Cluster) start(id int, cmd *exec.Cmd) error {
	output, err := os.OpenFile(c.Dir(id)+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	inherited, onExit := os.Environ(), c.OnExit
	if c.Isolated {
		inherited = slices.DeleteFunc(inherited, func(v string) bool { return strings.HasPrefix(v, "LOCKSTEP_") })
		p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	}
	p.cmd.Env = slices.Concat(inherited, c.Env, []string{roleVariable + "=" + c.role})
	p.cmd.Stdout, p.cmd.Stderr = output, output
	if _, err := p.cmd.StdinPipe(); err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	c.processes[id] = p
	go func() {
		_ = p.cmd.Wait() // Wait reads the status
		unexpected := !p.ended.Load()
		if close(p.exited); unexpected && onExit != nil {
			onExit(id, p.cmd.ProcessState)
		}
	}()
	return nil
}

// PID is the id of a member's latest process.
func (c *Cluster) PID(id int) int { return c.processes[id].cmd.Process.Pid }

// Signal sends a signal to members. It does nothing to one that is not running.
func (c *Cluster) Signal(signal syscall.Signal, ids ...int) {
	for _, id := range ids {
		if p := c.processes[id]; p != nil {
			_ = p.cmd.Process.Signal(signal)
		}
	}
}

// Exited is closed when a member's process has exited.
func (c *Cluster) Exited(id int) <-chan struct{} { return c.processes[id].exited }

// Running reports whether a member has a process that has not exited.
func (c *Cluster) Running(id int) bool {
	if c.processes[id] == nil {
		return false
	}
	select {
	case <-c.Exited(id):
		return false
	default:
		return true
	}
}

// Wait waits for a member's process to exit, and returns how it did, or nil if it has had none.
func (c *Cluster) Wait(id int) *os.ProcessState {
	if c.processes[id] == nil {
		return nil
	}
	<-c.Exited(id)
	return c.processes[id].cmd.ProcessState
}

// Kill ends members as kill -9 does, and waits until they are gone.
func (c *Cluster) Kill(ids ...int) { c.End(syscall.SIGKILL, ids...) }

// End sends members a signal that ends them, and waits until they are gone.
func (c *Cluster) End(signal syscall.Signal, ids ...int) {
	for _, id := range ids {
		if p := c.processes[id]; p != nil {
			p.ended.Store(true)
		}
	}
	c.Signal(signal, ids...)
	for _, id := range ids {
		c.Wait(id)
	}
}

// Close kills every member.
func (c *Cluster) Close() {
	for id := range c.processes {
		c.Kill(id)
	}
}
