package lint_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// TestCommand runs lockstep-vet, and so go vet, on the module in testdata/module.txt.
func TestCommand(t *testing.T) {
	t.Parallel()
	tool := filepath.Join(t.TempDir(), "lockstep-vet.exe")
	if out, err := exec.Command("go", "build", "-o", tool, "../cmd/lockstep-vet").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	files := map[string]string{}
	for _, f := range txtar.Parse([]byte(read(t, "testdata/module.txt"))).Files {
		files[f.Name] = string(f.Data)
	}
	dir := newModule(t, files)

	for _, step := range []struct {
		name    string
		command []string
		code    int
		reports int
		want    []string
	}{
		{"follows calls and imported services across packages, and reports each fault once", []string{tool, "./app"}, 1, 2, []string{
			"ledger/ledger.go:", "-> Due (terms.go:5) -> Today (calendar.go:5)]", "app/app.go:", "os.Getpid",
		}},
		{"runs under go vet", []string{"go", "vet", "-vettool=" + tool, "./ledger"}, 1, 1, []string{"use c.Time()"}},
		{"says that it found no service", []string{tool, "./terms"}, 1, 1, []string{"found no service"}},
		{"fails on a package that does not exist", []string{tool, "./absent"}, 2, 2, []string{"absent"}},
		{"reports what can be fixed", []string{tool, "./fixable"}, 1, 6, nil},
		{"fixes it so that it compiles and is clean", []string{tool, "-fix", "./fixable"}, 0, 0, nil},
	} {
		command := exec.Command(step.command[0], step.command[1:]...)
		command.Dir = dir
		out, err := command.CombinedOutput()
		if code := command.ProcessState.ExitCode(); code != step.code || strings.Count(string(out), "\n") != step.reports {
			t.Errorf("%s: got %v, want exit status %d and %d lines:\n%s", step.name, err, step.code, step.reports, out)
		}
		for _, want := range step.want {
			if !strings.Contains(string(out), want) {
				t.Errorf("%s: no %q in:\n%s", step.name, want, out)
			}
		}
	}
}
