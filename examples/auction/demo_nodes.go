package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/cluster/clustertest"
)

const (
	nodeCount = 3
	// logTail is how many lines of each node's log a failure shows.
	logTail = 15
)

// nodes is the demo's cluster: this binary's node command, run three times.
type nodes struct{ *clustertest.Processes }

// newNodes tells fail of a node that exits by itself.
func newNodes(fail func(error)) (nodes, error) {
	processes, err := clustertest.NewProcesses(nodeCount)
	if err == nil {
		processes.OnExit = func(id uint64, state *os.ProcessState) { fail(fmt.Errorf("node %d stopped by itself (%v)", id, state)) }
	}
	return nodes{processes}, err
}

// at returns the id of the node that has an address.
func (ns nodes) at(address string) (uint64, error) {
	if i := slices.Index(ns.Addresses(), address); i >= 0 {
		return uint64(i + 1), nil
	}
	return 0, fmt.Errorf("no node has the address %q", address)
}

func (ns nodes) printLogs(w io.Writer) {
	for id := uint64(1); id <= nodeCount; id++ {
		lines := slices.Collect(strings.Lines(ns.Log(id)))
		fmt.Fprintf(w, "\nThe end of node %d's log:\n%s", id, strings.Join(lines[max(0, len(lines)-logTail):], ""))
	}
}
