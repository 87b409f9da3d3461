package lint

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
	"github.com/lockstep/lockstep/lint/internal/lower"
	"github.com/lockstep/lockstep/lint/internal/report"
	"github.com/lockstep/lockstep/lint/internal/rules"
)

// Analyzer reports code that can make the replicas of a service differ.
var Analyzer = &analysis.Analyzer{
	Name: "lockstep",
	Doc: `report code that can make the replicas of a Lockstep service differ

It follows every service's callbacks and constructors across packages.
//lockstep:ignore REASON silences a line or a function.`,
	URL:       "https://pkg.go.dev/github.com/lockstep/lockstep/lint",
	Run:       run,
	FactTypes: []analysis.Fact{new(bundle)},
}

// CategoryService is the category of the notice that the -services flag adds for
// each package that has a service. It is not a fault.
const CategoryService = "service"

var listServices bool

func init() {
	Analyzer.Flags.BoolVar(&listServices, "services", false, "also report each package that has a service")
}

// bundle is a package's one fact. It repeats those of its imports, because a
// driver passes on only the facts of direct imports.
type bundle struct {
	Code     []encoded // by path
	Reported []string  // the keys of faults that need no second report
}

type encoded struct {
	Path string
	Data []byte
}

func (*bundle) AFact() {}

func (*bundle) String() string { return "code" }

func run(pass *analysis.Pass) (any, error) {
	if !known.Followed(pass.Pkg.Path()) {
		return nil, nil
	}
	code, reported := imported(pass)
	pkg := lower.Package(pass)
	pkg.Library = known.Standard(pkg.Path) || isDownloaded(pass.Module)
	pkg.Ignored = report.Ignored(pass)

	if !pkg.Library && flow.Mentions(pkg) {
		if err := check(pass, pkg, code, reported); err != nil {
			return nil, err
		}
	}

	data, err := pkg.Encode()
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", pkg.Path, err)
	}
	code[pkg.Path] = data
	fact := &bundle{Reported: slices.Sorted(maps.Keys(reported))}
	for _, path := range slices.Sorted(maps.Keys(code)) {
		fact.Code = append(fact.Code, encoded{path, code[path]})
	}
	pass.ExportPackageFact(fact)
	return nil, nil
}

// isDownloaded reports whether a module is a dependency, and not in the user's workspace.
func isDownloaded(m *analysis.Module) bool {
	if m != nil && m.Replace != nil {
		m = m.Replace
	}
	return m != nil && m.Version != ""
}

func imported(pass *analysis.Pass) (code map[string][]byte, reported map[string]bool) {
	code, reported = map[string][]byte{}, map[string]bool{}
	for _, pkg := range pass.Pkg.Imports() {
		var fact bundle
		pass.ImportPackageFact(pkg, &fact)
		for _, c := range fact.Code {
			code[c.Path] = c.Data
		}
		for _, key := range fact.Reported {
			reported[key] = true
		}
	}
	return code, reported
}

// check reports the faults of the package's services, and adds them to reported.
func check(pass *analysis.Pass, pkg *ir.Package, code map[string][]byte, reported map[string]bool) error {
	var dependencies []*ir.Package
	for _, path := range slices.Sorted(maps.Keys(code)) {
		dependency, err := ir.Decode(code[path])
		if err != nil {
			return fmt.Errorf("decode %s: %w", path, err)
		}
		dependencies = append(dependencies, dependency)
	}
	graph, err := flow.Solve(ir.Link(pkg, dependencies))
	if err != nil {
		return err
	}
	if len(graph.Services) == 0 {
		return nil
	}
	if listServices {
		pass.Report(analysis.Diagnostic{Pos: pass.Files[0].Package, Category: CategoryService, Message: "has a service"})
	}
	report.Findings(pass, graph.Program, rules.Check(graph), reported)
	return nil
}
