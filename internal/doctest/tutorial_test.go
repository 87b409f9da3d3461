package doctest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cluster/clustertest"
)

const tutorial = "docs/tutorial.md"

func TestTheTutorialDoesWhatItSays(t *testing.T) {
	check(t, build())
	free := clustertest.FreeAddresses(3)
	_, devPort, _ := strings.Cut(free[0], ":")
	ours := strings.NewReplacer("127.0.0.1:9001", free[0], "127.0.0.1:9002", free[1], "127.0.0.1:9003", free[2])
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LOCKSTEP_") })
	sh := startShell(t, append(env,
		"PATH="+offlineGo(t)+":"+binDir+":"+os.Getenv("PATH"),
		"GOPROXY=off", "GOWORK=off", "GOFLAGS=-buildvcs=false -ldflags=-s",
		"LOCKSTEP_PORT="+devPort, "LOCKSTEP_CLUSTER="+strings.Join(free, ",")))
	t.Cleanup(func() {
		if logs, _ := filepath.Glob(filepath.Join(sh.dir, "*.log")); t.Failed() {
			for _, log := range logs {
				t.Logf("%s:\n%s", filepath.Base(log), read(t, log))
			}
		}
	})
	commands := 0
	for _, b := range readPage(t, tutorial).blocks {
		first, rest, _ := strings.Cut(b.text, "\n")
		switch b.language {
		case "go":
			check(t, os.WriteFile(filepath.Join(sh.dir, strings.TrimPrefix(first, "// ")), []byte(rest), 0o600))
		case "diff":
			patch(t, filepath.Join(sh.dir, strings.TrimPrefix(first, "--- ")), rest)
		case "console":
			for _, step := range strings.Split("\n"+ours.Replace(b.text), "\n$ ")[1:] {
				commands++
				expect(t, sh, step)
			}
		default:
			if !strings.HasPrefix(first, "go install ") || rest != "" { // build stands in for that
				t.Fatalf("%s:%d: nothing runs this block", tutorial, b.line)
			}
		}
	}
	if commands == 0 {
		t.Fatal("the tutorial has no commands")
	}
}

// expect runs a step's command, with any lines that are indented below it. The rest is its output.
func expect(t *testing.T, sh *shell, step string) {
	t.Helper()
	command := regexp.MustCompile(`^.*(\n  .*)*`).FindString(step)
	want := squeeze(step[len(command):])
	got, succeeded := sh.run(t, command)
	t.Logf("$ %s\n%s", command, got)
	if succeeded == strings.HasSuffix(command, "# fails") {
		t.Fatal("its exit status is not what the tutorial says")
	}
	pattern := regexp.MustCompile(` ?\\\.\\\.\\\. ?`).ReplaceAllString(regexp.QuoteMeta(want), ".*")
	if want != "" && !regexp.MustCompile("^"+pattern+"$").MatchString(squeeze(got)) {
		t.Fatalf("the tutorial says that it prints:%s", step[len(command):])
	}
}

// patch applies hunks, which "@@" separates. Each must fit in exactly one place.
func patch(t *testing.T, path, diff string) {
	t.Helper()
	text := read(t, path)
	for hunk := range strings.SplitSeq(diff, "@@\n") {
		var before, after string
		for line := range strings.Lines(hunk) {
			if line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		if places := strings.Count(text, before); places != 1 {
			t.Fatalf("this fits %d places in %s:\n%s", places, filepath.Base(path), hunk)
		}
		text = strings.Replace(text, before, after, 1)
	}
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

// offlineGo returns a directory with a go command that needs no more modules than this one's tests do.
// The real "go mod tidy" would fetch those of the dependencies' own tests, so this one copies our requirements.
func offlineGo(t *testing.T) string {
	t.Helper()
	goCommand, err := exec.LookPath("go")
	check(t, err)
	clone, err := filepath.Abs(root)
	check(t, err)
	script := fmt.Sprintf(`#!/bin/sh
[ "$*" = "mod tidy" ] || exec %q "$@"
sed -n '/^require (/,/^)/p' %[2]q/go.mod >>go.mod && cat %[2]q/go.sum >go.sum
`, goCommand, clone)
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o700))
	return dir
}
