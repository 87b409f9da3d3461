package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

const (
	nodeCount = 3
	// logTail is how many lines of each node's log a failure shows.
	logTail = 15
	// demoNodeVariable marks a process as one of the demo's nodes.
	demoNodeVariable = "AUCTION_DEMO_NODE"
)

// nodes is the demo's cluster: this binary's node command, run three times.
type nodes struct {
	dir  string
	all  []*node
	fail func(error) // told of a node that exits by itself
}

type node struct {
	id           int
	address      string
	dir, logPath string

	process *os.Process // nil until the first start
	exited  chan struct{}
	killed  atomic.Bool
}

func newNodes(fail func(error)) (*nodes, error) {
	port, err := freePorts(nodeCount)
	if err != nil {
		return nil, err
	}
	ns := &nodes{fail: fail}
	if ns.dir, err = os.MkdirTemp("", "auction-demo-"); err != nil {
		return nil, err
	}
	for i := range nodeCount {
		dir := filepath.Join(ns.dir, strconv.Itoa(i+1))
		ns.all = append(ns.all, &node{id: i + 1, address: loopback(port + i), dir: dir, logPath: dir + ".log"})
	}
	return ns, nil
}

// start starts a node that is not running.
func (ns *nodes) start(n *node) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(n.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the node has its own copy

	var members []string
	for _, member := range ns.all {
		members = append(members, fmt.Sprintf("%d=%s", member.id, member.address))
	}
	cmd := exec.Command(self, "node", "--id", strconv.Itoa(n.id), "--members", strings.Join(members, ","), "--dir", n.dir)
	cmd.Stdout, cmd.Stderr = log, log
	// The user's settings are for their own cluster, and Ctrl-C is for the demo alone.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKSTEP_") })
	cmd.Env = append(cmd.Env, demoNodeVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil { // for exitWithDemo
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}

	exited := make(chan struct{})
	n.process, n.exited = cmd.Process, exited
	n.killed.Store(false)
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState says the same
		if !n.killed.Load() {
			ns.fail(fmt.Errorf("node %d stopped by itself (%v)", n.id, cmd.ProcessState))
		}
	}()
	return nil
}

// exitWithDemo makes a node of the demo exit when its standard input closes, so
// that it does not outlive even a demo that is killed outright.
func exitWithDemo() {
	if os.Getenv(demoNodeVariable) != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
	}
}

// kill sends SIGKILL, and returns once the process is gone.
func (n *node) kill() {
	if n.process != nil {
		n.killed.Store(true)
		_ = n.process.Kill() // it fails only if the process is gone already
		<-n.exited
	}
}

func (ns *nodes) close() error {
	for _, n := range ns.all {
		n.kill()
	}
	return os.RemoveAll(ns.dir)
}

func (ns *nodes) addresses() (addresses []string) {
	for _, n := range ns.all {
		addresses = append(addresses, n.address)
	}
	return addresses
}

func (ns *nodes) at(address string) (*node, error) {
	if i := slices.Index(ns.addresses(), address); i >= 0 {
		return ns.all[i], nil
	}
	return nil, fmt.Errorf("no node has the address %q", address)
}

func (ns *nodes) printLogs(w io.Writer) {
	for _, n := range ns.all {
		log, err := os.ReadFile(n.logPath)
		if err != nil {
			continue // it never started
		}
		lines := slices.Collect(strings.Lines(string(log)))
		fmt.Fprintf(w, "\nThe end of node %d's log:\n%s", n.id, strings.Join(lines[max(0, len(lines)-logTail):], ""))
	}
}
