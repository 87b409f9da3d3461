package doctest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// commandLimit allows for a cold build cache on a busy machine.
const commandLimit = 3 * time.Minute

// A shell is one bash, which keeps its directory, variables and jobs from one command to the next.
type shell struct {
	input   io.Writer
	reports *os.File // after each command, its status and the working directory
	lines   *bufio.Reader
	output  string // the file that takes each command's output
	dir     string
}

func startShell(t *testing.T, env []string) *shell {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil && os.Getenv("CI") == "" {
		t.Skip("it needs bash")
	}
	s := &shell{dir: t.TempDir(), output: filepath.Join(t.TempDir(), "output")}
	reports, reporter, err := os.Pipe()
	check(t, err)
	lifeline, held, err := os.Pipe()
	check(t, err)
	bash := exec.Command("bash")
	bash.Dir, bash.Env, bash.Stdout, bash.ExtraFiles = s.dir, env, reporter, []*os.File{lifeline}
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.reports, s.lines = reports, bufio.NewReader(reports)
	s.input, err = bash.StdinPipe()
	check(t, err)
	check(t, bash.Start())
	_, _ = reporter.Close(), lifeline.Close()
	// However this process ends, the lifeline closes, and the shell kills its own process group.
	_, err = io.WriteString(s.input, "(read -r <&3; kill -9 0) &\n")
	check(t, err)
	t.Cleanup(func() { _, _, _ = held.Close(), bash.Wait(), reports.Close() })
	return s
}

func (s *shell) run(t *testing.T, command string) (output string, succeeded bool) {
	t.Helper()
	_ = os.Remove(s.output) // a job may still have the last one open
	_, err := fmt.Fprintf(s.input, "{ %s\n} </dev/null >%q 2>&1; echo \"$? $PWD\"\n", command, s.output)
	check(t, err)
	check(t, s.reports.SetReadDeadline(time.Now().Add(commandLimit)))
	report, err := s.lines.ReadString('\n')
	if err != nil {
		t.Fatalf("%s\ndid not end (%v), and printed:\n%s", command, err, read(t, s.output))
	}
	status, dir, _ := strings.Cut(strings.TrimSpace(report), " ")
	s.dir = dir
	return read(t, s.output), status == "0"
}
