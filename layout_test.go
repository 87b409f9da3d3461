package lockstep_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/lockstep/lockstep/"

// imports returns each package of the module with its imports, direct or all.
func imports(t *testing.T, field string) map[string]string {
	t.Helper()
	output, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join ."+field+" \" \"}} ", "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]string{}
	for line := range strings.Lines(string(output)) {
		name, imported, _ := strings.Cut(strings.TrimPrefix(line, module), " ")
		packages[name] = " " + imported
	}
	return packages
}

func TestPackagesImportOnlyWhatTheirJobAllows(t *testing.T) {
	direct, all := imports(t, "Imports"), imports(t, "Deps")
	for _, rule := range []struct {
		imports           map[string]string
		packages, except  string
		forbidden, reason string
	}{
		{direct, ".", "^internal/raft", "dragonboat", "only internal/raft knows dragonboat"},
		{all, "^(client|service|timers|snapshot|codec)", "^$", "dragonboat|lockstep/(cluster|ingress|egress) ", "clients and services link no server"},
		{direct, "^internal/(machine|events|outbox)$", "^$", " (os|net|net/http|context) ", "the machine does no I/O"},
		{direct, "^examples/", "^$", "lockstep/(internal|ingress|egress|codec/wire)", "examples use the public API"},
	} {
		for name, imported := range rule.imports {
			applies := regexp.MustCompile(rule.packages).MatchString(name) && !regexp.MustCompile(rule.except).MatchString(name)
			if found := regexp.MustCompile(rule.forbidden).FindString(imported); applies && found != "" {
				t.Errorf("%s imports %s, but %s", name, found, rule.reason)
			}
		}
	}
}

func TestTheReadmeShowsTheCounterAndItsTestAsTheyAre(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	for file, limit := range map[string]int{"examples/counter/main.go": 59, "examples/counter/main_test.go": 19} {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		_, code, _ := strings.Cut(string(source), ")\n\n")
		if lines := strings.Count(string(source), "\n"); lines > limit || !strings.Contains(string(readme), code) {
			t.Errorf("%s has %d lines of at most %d, or differs from the README's", file, lines, limit)
		}
	}
}
