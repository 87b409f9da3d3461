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

// inherited is what a package learns from its imports, and adds to.
type inherited struct {
	code     map[string][]byte
	reported map[string]bool
}

func run(pass *analysis.Pass) (any, error) {
	if !known.Followed(pass.Pkg.Path()) {
		return nil, nil
	}
	in := inherit(pass)
	pkg := lower.Package(pass)
	pkg.Library = known.Standard(pkg.Path) || isDownloaded(pass.Module)
	pkg.Ignored = report.Ignored(pass)

	if !pkg.Library && flow.Mentions(pkg) {
		if err := in.check(pass, pkg); err != nil {
			return nil, err
		}
	}

	data, err := pkg.Encode()
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", pkg.Path, err)
	}
	in.code[pkg.Path] = data
	pass.ExportPackageFact(in.bundle())
	return nil, nil
}

// isDownloaded reports whether a module is a dependency, and not in the user's workspace.
func isDownloaded(m *analysis.Module) bool {
	if m != nil && m.Replace != nil {
		m = m.Replace
	}
	return m != nil && m.Version != ""
}

func inherit(pass *analysis.Pass) inherited {
	in := inherited{map[string][]byte{}, map[string]bool{}}
	for _, pkg := range pass.Pkg.Imports() {
		var fact bundle
		pass.ImportPackageFact(pkg, &fact)
		for _, c := range fact.Code {
			in.code[c.Path] = c.Data
		}
		for _, key := range fact.Reported {
			in.reported[key] = true
		}
	}
	return in
}

// bundle sorts everything, since a fact is part of the build cache's keys.
func (in inherited) bundle() *bundle {
	fact := &bundle{Reported: slices.Sorted(maps.Keys(in.reported))}
	for _, path := range slices.Sorted(maps.Keys(in.code)) {
		fact.Code = append(fact.Code, encoded{path, in.code[path]})
	}
	return fact
}

// check reports the faults of the package's services.
func (in inherited) check(pass *analysis.Pass, pkg *ir.Package) error {
	var dependencies []*ir.Package
	for _, path := range slices.Sorted(maps.Keys(in.code)) {
		dependency, err := ir.Decode(in.code[path])
		if err != nil {
			return fmt.Errorf("decode %s: %w", path, err)
		}
		dependencies = append(dependencies, dependency)
	}
	graph, err := flow.Solve(ir.Link(pkg, dependencies))
	if err != nil || len(graph.Services) == 0 {
		return err
	}
	if listServices {
		pass.Report(analysis.Diagnostic{Pos: pass.Files[0].Package, Category: CategoryService, Message: "has a service"})
	}
	report.Findings(pass, graph.Program, rules.Check(graph), in.reported)
	return nil
}
