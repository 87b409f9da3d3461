package lockstep_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// findAll returns the first group of each match in a file.
func findAll(t *testing.T, pattern *regexp.Regexp, path string) (found []string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range pattern.FindAllSubmatch(content, -1) {
		found = append(found, string(match[1]))
	}
	return found
}

func TestEveryTestThatTheDocsNameExists(t *testing.T) {
	declaration, mention := regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`), regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w*)`")
	declared := map[string]bool{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			for _, name := range findAll(t, declaration, path) {
				declared[name] = true
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob("docs/*.md") // the pattern is sound
	mentions := 0
	for _, page := range pages {
		for _, name := range findAll(t, mention, page) {
			if mentions++; !declared[name] {
				t.Errorf("%s names %s, which does not exist", page, name)
			}
		}
	}
	if mentions == 0 {
		t.Fatal("the docs name no test")
	}
}
