package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
)

// asRegistry makes the test binary act as the registry's, until its input ends.
const asRegistry = "REGISTRY_TEST_MAIN"

func TestMain(m *testing.M) {
	if clustertest.IsMember() {
		main()
	}
	if os.Getenv(asRegistry) != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
		main()
	}
	m.Run()
}

// rig is one test's processes, which are killed when it ends.
type rig struct {
	*testing.T

	ctx       context.Context
	dir       string
	addresses []string
	members   *clustertest.Processes
	// base and token are what requests use.
	base, token string
}

type process struct {
	*exec.Cmd

	input  io.Writer
	output *bufio.Scanner
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, dir: t.TempDir(), addresses: clustertest.FreeAddresses(3)}
	r.base = "http://" + r.addresses[0]
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) registry(args ...string) *exec.Cmd {
	self, err := os.Executable()
	r.check(err)
	cmd := exec.CommandContext(r.ctx, self, args...)
	cmd.Env = []string{asRegistry + "=1", "TMPDIR=" + r.dir, "GORACE=halt_on_error=1"}
	return cmd
}

func (r *rig) start(cmd *exec.Cmd) *process {
	r.Helper()
	var log strings.Builder
	cmd.Stderr = &log
	input, err := cmd.StdinPipe()
	r.check(err)
	output, err := cmd.StdoutPipe()
	r.check(err)
	r.check(cmd.Start())
	p := &process{cmd, input, bufio.NewScanner(output)}
	r.Cleanup(func() {
		if p.kill(); r.Failed() {
			r.Logf("%v:\n%s", cmd.Args[1:], &log)
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	_ = p.Wait()
}

// awaitLine returns the rest of the next line that has the prefix.
func (r *rig) awaitLine(p *process, prefix string) string {
	r.Helper()
	var skipped []string
	for ; p.output.Scan(); skipped = append(skipped, p.output.Text()) {
		if rest, found := strings.CutPrefix(p.output.Text(), prefix); found {
			return rest
		}
	}
	r.Fatalf("%s ended without printing %q:\n%s", p.Path, prefix, strings.Join(skipped, "\n"))
	return ""
}

func (r *rig) dev(flags ...string) *process {
	r.Helper()
	_, port, _ := net.SplitHostPort(r.addresses[0])
	p := r.start(r.registry(append([]string{"dev", "--port", port}, flags...)...))
	r.awaitLine(p, "The cluster is ready")
	return p
}

// nodes starts a process for each member, at new addresses.
func (r *rig) nodes(flags ...string) {
	r.Helper()
	members, err := clustertest.NewProcesses(3, flags...)
	r.check(err)
	r.Cleanup(func() {
		if r.Failed() {
			r.Log(members.Log(1), members.Log(2), members.Log(3))
		}
		r.check(members.Close())
	})
	members.Env = []string{"GORACE=halt_on_error=1"}
	r.check(members.Start(1, 2, 3))
	r.members, r.addresses, r.base = members, members.Addresses(), "http://"+members.Address(1)
}

// leader returns the id of the member that leads.
func (r *rig) leader(options ...client.DialOption) uint64 {
	r.Helper()
	id, err := r.members.Leader(r.ctx, options...)
	r.check(err)
	return id
}

func (r *rig) pause(awaited string) {
	r.Helper()
	select {
	case <-time.After(10 * time.Millisecond):
	case <-r.ctx.Done():
		r.Fatalf("gave up waiting for %s", awaited)
	}
}

// send returns the status and the body.
func (r *rig) send(method, path, body string) string {
	r.Helper()
	request, err := http.NewRequestWithContext(r.ctx, method, r.base+path, strings.NewReader(body))
	r.check(err)
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := http.DefaultClient.Do(request)
	r.check(err)
	answer, err := io.ReadAll(response.Body)
	r.check(err)
	r.check(response.Body.Close())
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func (r *rig) expect(got string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			r.Fatalf("got %s, want %q", got, parts)
		}
	}
}

// awaitAnswer repeats a GET until its answer has the text.
func (r *rig) awaitAnswer(path, text string) {
	r.Helper()
	for got := ""; !strings.Contains(got, text); got = r.send("GET", path, "") {
		r.pause(text + " in " + got)
	}
}

// lasting is a check that needs no heartbeat within a test.
const lasting = `{"interval":600000}`

func (r *rig) register(serviceID, address string, port int, check string) {
	r.Helper()
	r.expect(r.send("POST", "/services", fmt.Sprintf(`{"serviceId":%q,"protocol":"http","address":%q,"port":%d,"check":%s}`, serviceID, address, port, check)), "200 ")
}

func (r *rig) deregister(serviceID, address string) {
	r.Helper()
	r.expect(r.send("DELETE", "/services?serviceId="+serviceID+"&protocol=http&address="+address+"&port=80&checkInterval=10000", ""), "200 ")
}
