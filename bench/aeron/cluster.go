package aeron

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// Cluster is three nodes and a client, each a JVM.
type Cluster struct {
	*rig.Rig

	settings Settings
	// shared holds the media drivers' buffers, in memory where that is possible.
	shared string
	client *client
}

// Start starts a cluster, and waits until its client has a session.
func (p *Programs) Start(ctx context.Context, settings Settings) (*Cluster, error) {
	r, err := rig.New("aeron")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Rig: r, settings: settings}
	if c.shared, err = os.MkdirTemp("/dev/shm", "lockstep-bench-"); err != nil {
		c.shared = r.Root
	}
	if err := c.start(ctx, p); err != nil {
		defer c.Close()
		return nil, r.Explain(err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, p *Programs) (err error) {
	java := func(args ...string) *exec.Cmd {
		return exec.Command("java", slices.Concat(c.settings.javaOptions(), []string{"-cp", p.classPath()}, args)...)
	}
	// Aeron numbers members from 0. Each has five ports: ingress first, archive last.
	const ports = 5
	endpoints := slices.Collect(slices.Chunk(testcluster.FreeUDPAddresses(ports*rig.Members), ports))
	var members, ingress, driverDirs []string
	for i, own := range endpoints {
		members = append(members, fmt.Sprintf("%d,%s", i, strings.Join(own, ",")))
		ingress = append(ingress, fmt.Sprintf("%d=%s", i, own[0]))
		driverDirs = append(driverDirs, filepath.Join(c.shared, "driver"+strconv.Itoa(i)))
	}
	c.Command = func(id int) *exec.Cmd {
		return java("Node", strconv.Itoa(id-1), strings.Join(members, "|"), endpoints[id-1][ports-1], c.Dir(id), driverDirs[id-1])
	}
	if err := c.Start(c.IDs()...); err != nil {
		return err
	}
	c.client, err = startClient(java(append([]string{"Client", strings.Join(ingress, ","), filepath.Join(c.shared, "client")}, driverDirs...)...))
	if err != nil {
		return err
	}
	var leader int
	if err := c.client.ask(ctx, "leader", &leader); err != nil {
		return err
	}
	others := []int{c.client.cmd.Process.Pid}
	for _, id := range slices.Delete(c.IDs(), leader, leader+1) {
		others = append(others, c.PID(id))
	}
	return pin(c.PID(leader+1), others)
}

// Close ends the client and the members, and removes their files.
func (c *Cluster) Close() {
	if c.client != nil {
		c.client.stop()
	}
	c.Rig.Close()
	_ = os.RemoveAll(c.shared)
}
