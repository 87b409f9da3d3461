package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/lockstep/lockstep/lint"
)

// hugeLibrary doubles its calls at each level, and copies a wide struct in each.
func hugeLibrary() string {
	const fields, levels = 200, 20
	var declared, set, calls strings.Builder
	for i := range fields {
		fmt.Fprintf(&declared, "f%d int;", i)
		fmt.Fprintf(&set, "f%d: n,", i)
	}
	for i := range levels {
		fmt.Fprintf(&calls, "func step%d(w wide) wide { return step%d(step%[2]d(w)) }\n", i, i+1)
	}
	return fmt.Sprintf(`package huge
type wide struct{ %s }
func Render(n int) int { return step0(wide{%s}).f0 }
func step%d(w wide) wide { return w }
%s`, &declared, &set, levels, &calls)
}

func TestALibraryPastTheWorkLimitIsReported(t *testing.T) {
	t.Parallel()
	service := source("s.total = int64(huge.Render(len(msg))) // want `huge.Render was not checked`\n")
	dir := newModule(t, map[string]string{
		"huge/huge.go": hugeLibrary(),
		"p/p.go":       strings.Replace(service, "\n", "\nimport \"cases/huge\"\n", 1),
	})
	analyzer := *lint.Analyzer
	analyzer.Run = func(pass *analysis.Pass) (any, error) {
		if pass.Pkg.Name() == "huge" {
			pass.Module = &analysis.Module{Path: "cases/huge", Version: "v1.0.0"} // as if downloaded
		}
		return lint.Analyzer.Run(pass)
	}
	analysistest.Run(t, dir, &analyzer, "./p")
}
