// Package testcluster runs members as real processes on loopback, for tests and
// benchmarks. The processes are the caller's own binary, started again.
package testcluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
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

	role      string
	dir       string
	flags     []string
	processes map[int]*process
}

type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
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
	p.cmd.Env = slices.Concat(os.Environ(), c.Env, []string{roleVariable + "=" + c.role})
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
		close(p.exited)
	}()
	return nil
}

// PID is the id of a member's latest process.
func (c *Cluster) PID(id int) int { return c.processes[id].cmd.Process.Pid }

// Signal sends a signal to members. It does nothing to one that has exited.
func (c *Cluster) Signal(signal syscall.Signal, ids ...int) {
	for _, id := range ids {
		_ = c.processes[id].cmd.Process.Signal(signal)
	}
}

// Exited is closed when a member's process has exited.
func (c *Cluster) Exited(id int) <-chan struct{} { return c.processes[id].exited }

// Wait waits for a member's process to exit, and returns how it did.
func (c *Cluster) Wait(id int) *os.ProcessState {
	<-c.Exited(id)
	return c.processes[id].cmd.ProcessState
}

// Kill ends members as kill -9 does, and waits until they are gone.
func (c *Cluster) Kill(ids ...int) {
	c.Signal(syscall.SIGKILL, ids...)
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

// Status asks the member at address for its status.
func Status(ctx context.Context, address string) (status peers.Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	client := rpc.NewClient(nil)
	defer client.Close()
	body, err := client.Send(ctx, http.MethodGet, address, peers.StatusPath, nil)
	if err != nil {
		return status, err
	}
	err = json.NewDecoder(body).Decode(&status)
	return status, errors.Join(err, body.Close())
}

// Leader waits until a majority of the members at addresses name a leader that
// agrees, and returns its id.
func Leader(ctx context.Context, addresses []string) (int, error) {
	for ctx.Err() == nil {
		votes, claims := map[int]int{}, map[int]bool{}
		for i, address := range addresses {
			if status, err := Status(ctx, address); err == nil {
				votes[int(status.Leader)]++
				claims[i+1] = int(status.Leader) == i+1
			}
		}
		for id, count := range votes {
			if claims[id] && count > len(addresses)/2 {
				return id, nil
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	return 0, errors.New("no leader was elected in time")
}

// DiskUsage is the space that the files under dir take, preallocated space included.
func DiskUsage(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil { // a running member removes files
			if stat, ok := info.Sys().(*syscall.Stat_t); ok {
				bytes += stat.Blocks * 512
			}
		}
		return nil
	})
	return bytes
}
