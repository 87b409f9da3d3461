package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testload"
)

// patience ends a test that is stuck. None should come near it.
const patience = 90 * time.Second

// rig is a cluster of real processes, and the tool pointed at it.
type rig struct {
	*testcluster.Cluster

	t   *testing.T
	ctx context.Context
}

func newRig(t *testing.T, members int) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	r := &rig{testcluster.New("journal", t.TempDir(), members, "--snapshot-after=1MiB", "--election-timeout=500ms"), t, ctx}
	t.Cleanup(func() {
		cancel()
		r.Close()
		for _, id := range r.IDs() {
			output := r.Output(id)
			if strings.Contains(output, "DATA RACE") || strings.Contains(output, "goroutine ") {
				t.Errorf("member %d crashed or raced", id)
			}
			if t.Failed() {
				t.Logf("member %d:\n%s", id, output)
			}
		}
	})
	return r
}

// busyRig is three members under load.
func busyRig(t *testing.T) (*rig, *testload.Load) {
	r := newRig(t, 3)
	r.start(r.IDs()...)
	load := testload.Start(t, r.Addresses[0])
	r.expectRoles("1:voter 2:voter 3:voter") // two are enough for the load
	return r, load
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start(ids ...int) { r.t.Helper(); r.check(r.Start(ids...)) }

func (r *rig) at(id int) string { return fmt.Sprintf("%d=%s", id, r.Addresses[id-1]) }

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for ; !holds(); time.Sleep(20 * time.Millisecond) {
		if r.ctx.Err() != nil {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// run is one process of the tool.
type run struct {
	*exec.Cmd

	r   *rig
	dir string
}

// launch prints its arguments with fmt.Sprint.
func (r *rig) launch(args ...any) *run {
	r.t.Helper()
	p := &run{exec.CommandContext(r.ctx, "lockstep"), r, r.t.TempDir()}
	for _, arg := range args {
		p.Args = append(p.Args, fmt.Sprint(arg))
	}
	p.Env = append(os.Environ(), "LOCKSTEP_CLUSTER="+r.Members(), fmt.Sprint("LOCKSTEP_TIMEOUT=", patience))
	create := func(name string) *os.File {
		file, err := os.Create(filepath.Join(p.dir, name))
		r.check(err)
		r.t.Cleanup(func() { _ = file.Close() })
		return file
	}
	p.Stdout, p.Stderr = create("stdout"), create("stderr")
	r.check(p.Start())
	return p
}

func (p *run) read(name string) string {
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	p.r.check(err)
	return string(content)
}

func (p *run) output() string { return p.read("stdout") + p.read("stderr") }

// await waits until the output matches, and returns the pattern's last group.
func (p *run) await(pattern string) string {
	p.r.t.Helper()
	for ; ; time.Sleep(10 * time.Millisecond) {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(p.output()); match != nil {
			return match[len(match)-1]
		} else if p.r.ctx.Err() != nil {
			p.r.t.Fatalf("%v never printed %q:\n%s", p.Args, pattern, p.output())
		}
	}
}

// ends waits for the process, and checks its status and that its output matches each pattern.
func (p *run) ends(status int, patterns ...string) *run {
	p.r.t.Helper()
	_ = p.Wait() // the status is checked below
	if p.ProcessState.ExitCode() != status {
		p.r.t.Fatalf("%v ended with %v, not %d:\n%s", p.Args, p.ProcessState, status, p.output())
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(p.output()) {
			p.r.t.Fatalf("%v did not print %q:\n%s", p.Args, pattern, p.output())
		}
	}
	return p
}

func decode[T any](r *rig, args ...any) (value T) {
	r.t.Helper()
	r.check(json.Unmarshal([]byte(r.launch(append(args, "--json")...).ends(0).read("stdout")), &value))
	return value
}

// startAsTold starts a member with the very command that the tool has printed.
func (p *run) startAsTold(id int) *run {
	p.r.t.Helper()
	args := strings.Fields(p.await(`BINARY (node .*)\n`))
	args[slices.Index(args, "DIR")] = p.r.Dir(id)
	p.r.check(p.r.StartWith(id, args...))
	return p
}

func (r *rig) status() admin.Cluster { r.t.Helper(); return decode[admin.Cluster](r, "status") }

func (r *rig) leader() (id int) {
	r.t.Helper()
	r.eventually("there is a leader", func() bool { id = int(r.status().Leader); return id != 0 })
	return id
}

// expectRoles counts the leader as a voter.
func (r *rig) expectRoles(want string) {
	r.t.Helper()
	var got string
	for ; got != want; time.Sleep(20 * time.Millisecond) { // the member that answers may be a step behind
		var roles []string
		for _, row := range r.status().Members {
			roles = append(roles, fmt.Sprintf("%d:%s", row.ID, strings.Replace(row.Role, "leader", "voter", 1)))
		}
		if got = strings.Join(roles, " "); r.ctx.Err() != nil {
			r.t.Fatalf("the roles are %s, not %s", got, want)
		}
	}
}

func (r *rig) dial() *client.Client {
	r.t.Helper()
	c, err := client.Dial(r.ctx, r.Addresses)
	r.check(err)
	return c
}

// state is the journal's number of lines, pending timers and checksum.
func (r *rig) state() string {
	r.t.Helper()
	c := r.dial()
	defer func() { _ = c.Close() }() // if that fails the session expires
	return r.stateAt(c)
}

func (r *rig) stateAt(c *client.Client) string {
	r.t.Helper()
	answer, err := c.Query(r.ctx, nil)
	r.check(err)
	return string(answer)
}

func linesOf(state string) (lines uint64) {
	_, _ = fmt.Sscan(state, &lines) // 0 fails any comparison
	return lines
}
