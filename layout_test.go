package lockstep_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lockstep/lockstep/"

// state matches the packages of the machine.
const state = "internal/(machine|events|outbox|fields|timerqueue)"

// goCommand returns what the go command prints.
func goCommand(t *testing.T, args ...string) []byte {
	t.Helper()
	output, err := exec.Command("go", args...).Output()
	if err != nil {
		t.Fatalf("go %v: %v", args, err)
	}
	return output
}

type listedPackage struct {
	ImportPath, Dir, Doc                     string
	GoFiles                                  []string
	Imports, Deps, TestImports, XTestImports []string
}

// listPackages returns the module's packages, as they are built on this system.
func listPackages(t *testing.T) (packages []listedPackage) {
	t.Helper()
	output := goCommand(t, "list", "-json=ImportPath,Dir,Doc,GoFiles,Imports,Deps,TestImports,XTestImports", "./...")
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

func TestPackagesImportOnlyWhatTheirJobAllows(t *testing.T) {
	imports := func(p listedPackage) []string { return p.Imports }
	withTests := func(p listedPackage) []string { return slices.Concat(p.Imports, p.TestImports, p.XTestImports) }
	links := func(p listedPackage) []string { return p.Deps }

	const (
		dragonboat = "github.com/lni|github.com/cockroachdb/pebble"
		raft       = dragonboat + "|internal/raft"
		server     = raft + "|internal/replica|cluster|ingress|egress"
		inOut      = "os|net|syscall|context|internal/(conn|disk|durable|inject|rpc)"
	)
	packages := listPackages(t)
	for _, rule := range []struct {
		packages, except string
		of               func(listedPackage) []string
		forbidden        string
		reason           string
	}{
		{".*", "internal/raft", withTests, dragonboat, "only internal/raft knows dragonboat"},
		{"client", "", links, server + "|internal/machine", "a client links no Raft or server code"},
		{"service|timers|snapshot|codec", "service/servicetest", links, server + "|internal/(machine|conn)|client|net/http", "a service's API has no server or network code"},
		{"service|timers|snapshot|codec", "service/servicetest", imports, inOut, "a service's API does no I/O"},
		{"service/servicetest", "", links, server, "a service is tested on the machine alone"},
		{state, "", imports, inOut, "the machine does no I/O"},
		{state, "", links, server + "|client", "the machine knows nothing of what runs it"},
		{"egress", "", links, "ingress|cluster|" + raft, "egress only reads the replica"},
		{"ingress|internal/(raft|replica)", "", links, "cluster|cli", "cluster wires the parts, and they do not know it"},
		{"lint|cmd/lockstep-vet", "", links, server + "|internal/machine|client", "the analyzer runs no service"},
		{"examples", "", imports, "internal|ingress|egress|codec/wire", "examples use the public API"},
		{".*", "examples|internal/(faultrun|cmd)", imports, "examples", "the framework does not rest on its examples"},
	} {
		covered, excepted, forbidden, applied := under(rule.packages), under(rule.except), under(rule.forbidden), false
		for _, p := range packages {
			if !covered(p.ImportPath) || excepted(p.ImportPath) {
				continue
			}
			applied = true
			for _, imported := range rule.of(p) {
				if forbidden(imported) {
					t.Errorf("%s depends on %s, but %s", p.ImportPath, imported, rule.reason)
				}
			}
		}
		if !applied {
			t.Errorf("no package is left to show that %s", rule.reason)
		}
	}
}

// under returns a test of whether an import path, less the module's, matches the pattern or lies below one that does.
func under(pattern string) func(path string) bool {
	roots := regexp.MustCompile("^(" + pattern + ")(/|$)")
	return func(path string) bool { return roots.MatchString(strings.TrimPrefix(path, module)) }
}

func TestTheMachineHasNoGoroutineOrClock(t *testing.T) {
	forbidden := regexp.MustCompile(`(?m)^\s*go \w+|\btime\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)\(`)
	isState := under(state)
	for _, p := range listPackages(t) {
		if !isState(p.ImportPath) {
			continue
		}
		for _, name := range p.GoFiles {
			file := filepath.Join(p.Dir, name)
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if found := forbidden.Find(source); found != nil {
				t.Errorf("%s has %q", file, bytes.TrimSpace(found))
			}
		}
	}
}

func TestEveryPackageHasADocComment(t *testing.T) {
	for _, p := range listPackages(t) {
		if p.Doc == "" {
			t.Errorf("%s has none", p.ImportPath)
		}
	}
}

// A replace line would break "go install", and dragonboat does not build with a later Pebble.
func TestTheModuleReplacesNothingAndPinsPebble(t *testing.T) {
	type version struct{ Path, Version string }
	var file struct {
		Require []version
		Replace []struct{ Old version }
	}
	if err := json.Unmarshal(goCommand(t, "mod", "edit", "-json"), &file); err != nil {
		t.Fatal(err)
	}
	if len(file.Replace) > 0 {
		t.Errorf("go.mod replaces %v", file.Replace)
	}
	if pin := (version{"github.com/cockroachdb/pebble", "v0.0.0-20221207173255-0f086d933dac"}); !slices.Contains(file.Require, pin) {
		t.Errorf("go.mod does not require %v", pin)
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
