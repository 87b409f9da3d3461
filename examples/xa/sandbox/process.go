package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Process is a program that can be crashed and started again. One goroutine at a time may do so.
type Process struct {
	name    string
	command []string
	env     []string
	dir     string // holds its log
	user    *syscall.Credential
	fatal   syscall.Signal
	ready   func(context.Context) error

	running *os.Process
	exited  chan struct{}
}

// Start starts the program unless it is running, and waits until it serves.
func (p *Process) Start(ctx context.Context) error {
	if p.running == nil {
		if err := p.launch(); err != nil {
			return fmt.Errorf("starting %s: %w", p.name, err)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := Until(ctx, func() error {
		select {
		case <-p.exited:
			cancel(errors.New("it exited"))
		default:
		}
		return p.ready(ctx)
	})
	if err != nil {
		return fmt.Errorf("starting %s: %w\n%s", p.name, err, p.tail())
	}
	return nil
}

func (p *Process) launch() error {
	log, err := os.OpenFile(p.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the program has its own copy
	cmd := p.cmd(context.Background(), p.command)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.running, p.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // its log says why
		close(exited)
	}()
	return nil
}

// setUp runs another command to its end, as the program's user.
func (p *Process) setUp(ctx context.Context, command ...string) error {
	cmd := p.cmd(ctx, command)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command[0], err, output)
	}
	return nil
}

// cmd keeps the user's settings, which are for their own servers, and their Ctrl-C from the command.
func (p *Process) cmd(ctx context.Context, command []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = p.dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return slices.ContainsFunc([]string{"LOCKSTEP_", "PG", "MYSQL", "MARIADB"}, func(prefix string) bool { return strings.HasPrefix(v, prefix) })
	}), p.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: p.user}
	dieWithParent(cmd.SysProcAttr, p.fatal)
	return cmd
}

// Kill crashes the program, and returns once it is gone.
func (p *Process) Kill() {
	if p.running != nil {
		_ = p.running.Signal(p.fatal) // it fails only if the process is gone already
		<-p.exited
		p.running = nil
	}
}

// Log returns all that the program has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath()) // there is none if it never started
	return string(log)
}

func (p *Process) logPath() string { return p.dir + "/" + p.name + ".log" }

func (p *Process) tail() string {
	lines := slices.Collect(strings.Lines(p.Log()))
	return strings.Join(lines[max(0, len(lines)-10):], "")
}

// Until calls try until it succeeds. If ctx ends first, it returns the last failure too.
func Until(ctx context.Context, try func() error) error {
	var last error
	for {
		err := try()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		}
	}
}

func listening(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
