package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster/clustertest"
)

// runMainVariable makes the test binary act as the auction binary.
const runMainVariable = "AUCTION_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) != "" || clustertest.IsMember() {
		main()
	}
	m.Run()
}

// process is the auction binary, running. It is killed when its test ends.
type process struct {
	*exec.Cmd

	t      *testing.T
	stdout *bufio.Scanner
	stderr strings.Builder
}

func start(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	p := &process{Cmd: exec.CommandContext(ctx, self, args...), t: t}
	p.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKSTEP_") })
	p.Env = slices.Concat(p.Env, env, []string{runMainVariable + "=1", "GORACE=atexit_sleep_ms=0"})
	p.Stderr = &p.stderr
	stdout, err := p.StdoutPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p.stdout = bufio.NewScanner(stdout)
	p.stdout.Buffer(nil, 1<<20)
	t.Cleanup(func() {
		cancel()
		_ = p.Wait() // it fails if the test has waited already
	})
	return p
}

// next returns the next line of output.
func (p *process) next() string {
	p.t.Helper()
	if !p.stdout.Scan() {
		p.t.Fatalf("%v ended early: %+v", p.Args[1:], p.finish())
	}
	return p.stdout.Text()
}

// await returns the next line of output that contains text.
func (p *process) await(text string) string {
	p.t.Helper()
	for {
		if line := p.next(); strings.Contains(line, text) {
			return line
		}
	}
}

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

type outcome struct {
	status         int
	stdout, stderr string
}

// finish waits for the process to exit, and returns the output that is still unread.
func (p *process) finish() outcome {
	var stdout strings.Builder
	for p.stdout.Scan() {
		stdout.WriteString(p.stdout.Text() + "\n")
	}
	_ = p.Wait() // the status says the same
	return outcome{status: p.ProcessState.ExitCode(), stdout: stdout.String(), stderr: p.stderr.String()}
}
