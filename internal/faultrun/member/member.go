package member

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// exitPrefix begins the line in which a member says why it ends by itself.
	exitPrefix   = "exit: "
	restartPause = 150 * time.Millisecond
)

// Member is the runner's handle on one member. It is safe for concurrent use.
type Member struct {
	struck func(effect string)
	log    *os.File

	mu         sync.Mutex
	setup      Setup
	conditions Conditions
	running    *running // nil between processes
	holds      int      // it is not restarted while there are any
	failure    error
}

type running struct {
	process *os.Process
	orders  *json.Encoder
	exited  chan struct{}
}

// Start starts a member, which logs to its directory's name with ".log" added.
// struck is told the effects of its disk's faults.
func Start(setup Setup, conditions Conditions, struck func(effect string)) (*Member, error) {
	log, err := os.OpenFile(setup.Node.Dir+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	m := &Member{struck: struck, log: log, setup: setup, conditions: conditions}
	m.revive()
	return m, nil
}

func (m *Member) revive() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.holds == 0 && m.running == nil {
		m.failure = errors.Join(m.failure, m.spawn())
	}
}

func (m *Member) spawn() error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(binary)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"=1"), m.log
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	fmt.Fprintln(m.log, "start:", time.Now().Format(TimeFormat))
	exited := make(chan struct{})
	if err := startTied(cmd, exited); err != nil {
		return err
	}
	r := &running{cmd.Process, json.NewEncoder(in), exited}
	m.running = r
	m.setup.Seed++
	_ = r.orders.Encode(m.setup) // if it has died, its log says why
	m.send(order{})
	go func() {
		for effects := bufio.NewScanner(out); effects.Scan(); {
			m.struck(effects.Text())
		}
		_ = cmd.Wait() // its log says why
		m.mu.Lock()
		m.running = nil
		m.mu.Unlock()
		close(r.exited)
		time.AfterFunc(restartPause, m.revive)
	}()
	return nil
}

func (m *Member) send(o order) {
	if o.Conditions = m.conditions; m.running != nil {
		_ = m.running.orders.Encode(o) // the next process gets the conditions too
	}
}

// Change changes the conditions, for this process and later ones.
func (m *Member) Change(change func(*Conditions)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.conditions)
	m.send(order{})
}

// Stall holds up the disk for a while.
func (m *Member) Stall(duration time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.send(order{Stall: duration})
}

// Signal reports whether there was a process to get the signal.
func (m *Member) Signal(signal syscall.Signal) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.running != nil && m.running.process.Signal(signal) == nil
}

// Hold keeps the member from being restarted until release. exited is closed once
// its process is gone, and is nil if there is none.
func (m *Member) Hold() (exited <-chan struct{}, release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.holds++; m.running != nil {
		exited = m.running.exited
	}
	return exited, func() {
		m.mu.Lock()
		m.holds--
		m.mu.Unlock()
		m.revive()
	}
}

// Kill is Hold and kill -9. It returns when the process is gone, and says whether there was one.
func (m *Member) Kill() (killed bool, release func()) {
	exited, release := m.Hold()
	if exited != nil {
		m.Signal(syscall.SIGKILL)
		<-exited
	}
	return exited != nil, release
}

// CutPower is Kill by a power cut.
func (m *Member) CutPower(cut PowerCut) (killed bool, release func()) {
	exited, release := m.Hold()
	if exited == nil {
		return false, release
	}
	m.mu.Lock()
	m.send(order{PowerCut: &cut})
	m.mu.Unlock()
	for {
		m.Signal(syscall.SIGCONT) // a paused process could not play its part
		select {
		case <-exited:
			return true, release
		case <-time.After(cut.Patience):
		}
	}
}

// Close kills the member for good. It returns what its processes logged, the reasons
// for which they ended by themselves, and any failure to start one.
func (m *Member) Close() (log string, exits []string, err error) {
	m.Kill()
	content, err := os.ReadFile(m.log.Name())
	for line := range strings.Lines(string(content)) {
		if reason, ok := strings.CutPrefix(line, exitPrefix); ok {
			exits = append(exits, strings.TrimSpace(reason))
		}
	}
	return string(content), exits, errors.Join(m.failure, err, m.log.Close())
}

// Running reports whether the member has a process.
func (m *Member) Running() bool { return m.Signal(0) }
