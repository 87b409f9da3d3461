package doctest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// squeeze reduces all white space to single spaces.
func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func examplesSource(t *testing.T) string {
	t.Helper()
	var source strings.Builder
	check(t, filepath.WalkDir(root+"/examples", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.Contains(path, "testdata") {
			source.WriteString(read(t, path))
		}
		return err
	}))
	return squeeze(source.String())
}

// compiledPackages imports the packages that an import declaration names, from the build cache.
func compiledPackages(t *testing.T, files *token.FileSet, imports string) types.Importer {
	t.Helper()
	list := exec.Command("go", append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, captures(regexp.MustCompile(`"(.*)"`), imports)...)...)
	list.Stderr = t.Output()
	output, err := list.Output()
	check(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name] = file
	}
	return importer.ForCompiler(files, "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })
}

// compile type-checks declarations or statements. Being a fragment, they may leave things unused, and need not return.
func compile(files *token.FileSet, packages types.Importer, context, snippet string) (faults error) {
	file, err := parser.ParseFile(files, "context", context+snippet, 0)
	if err != nil {
		if file, err = parser.ParseFile(files, "context", context+"func _() error {\n"+snippet+"}", 0); err != nil {
			return err
		}
	}
	excused := regexp.MustCompile(`and not used|missing return`)
	config := types.Config{Importer: packages, Error: func(err error) {
		if !excused.MatchString(err.Error()) {
			faults = errors.Join(faults, err)
		}
	}}
	_, _ = config.Check("snippet", files, []*ast.File{file}, nil) // Error has seen them all
	return faults
}

func TestEveryGoSnippetCompilesOrIsAnExcerptOfAnExample(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/context.txtar")
	check(t, err)
	common, contexts := string(archive.Comment), map[string]string{}
	for _, file := range archive.Files {
		contexts[file.Name] = string(file.Data)
	}
	files, examples := token.NewFileSet(), examplesSource(t)
	packages := compiledPackages(t, files, common)
	if compile(files, packages, common, "client.Dial(addresses)\n") == nil {
		t.Fatal("a wrong call compiles")
	}
	for _, p := range allPages(t) {
		if runElsewhere := p.name == tutorial || p.name == "docs/lint-rules.md"; runElsewhere || !p.ofFramework() {
			continue
		}
		for _, b := range p.blocks {
			if b.language != "go" || strings.Contains(examples, squeeze(b.text)) {
				continue
			}
			if err := compile(files, packages, common+contexts[p.name], fmt.Sprintf("//line %s:%d\n%s", p.name, b.line, b.text)); err != nil {
				t.Error(err)
			}
		}
	}
}
