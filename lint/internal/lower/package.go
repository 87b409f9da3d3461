// Package lower reduces a type-checked package to the ir form, by way of SSA.
package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

type lowering struct {
	fset    *token.FileSet
	out     *ir.Package
	types   typeutil.Map // to ir.TypeID
	queued  map[*ssa.Function]bool
	queue   []*ssa.Function
	rounded map[token.Pos]bool // the products that an explicit conversion rounds
	// behind says how many of its receiver's type parameters come before one of a method's own.
	behind map[*types.TypeParam]int
}

// Package lowers the package of pass, leaving out its test files.
func Package(pass *analysis.Pass) *ir.Package {
	program := ssa.NewProgram(pass.Fset, 0)
	for _, imported := range pass.Pkg.Imports() {
		program.CreatePackage(imported, nil, nil, true)
	}
	pkg := program.CreatePackage(pass.Pkg, pass.Files, pass.TypesInfo, false)
	pkg.Build()

	l := &lowering{
		fset: pass.Fset, out: &ir.Package{Path: pass.Pkg.Path()},
		queued: map[*ssa.Function]bool{}, rounded: map[token.Pos]bool{}, behind: map[*types.TypeParam]int{},
	}
	l.enqueue(pkg.Func("init"))
	for _, file := range pass.Files {
		if !l.inTest(file.Pos()) {
			ast.Inspect(file, func(n ast.Node) bool { l.declare(n, program, pass.TypesInfo); return true })
		}
	}
	for i := 0; i < len(l.queue); i++ {
		l.out.Funcs = append(l.out.Funcs, l.function(l.queue[i]))
	}
	return l.out
}

// declare notes what SSA does not keep: the order of declarations, and
// conversions that change no type.
func (l *lowering) declare(n ast.Node, program *ssa.Program, info *types.Info) {
	switch n := n.(type) {
	case *ast.FuncDecl:
		if object, ok := info.Defs[n.Name].(*types.Func); ok {
			l.enqueue(program.FuncValue(object))
			for own := range object.Signature().TypeParams().TypeParams() {
				l.behind[own] = object.Signature().RecvTypeParams().Len()
			}
		}
	case *ast.TypeSpec:
		if object := info.Defs[n.Name]; object != nil {
			l.typeID(object.Type())
		}
	case *ast.CallExpr:
		if len(n.Args) == 1 && info.Types[n.Fun].IsType() {
			if product, ok := ast.Unparen(n.Args[0]).(*ast.BinaryExpr); ok {
				l.rounded[product.OpPos] = true
			}
		}
	}
}

func (l *lowering) enqueue(fn *ssa.Function) {
	if fn != nil && len(fn.Blocks) > 0 && !l.queued[fn] && !l.inTest(fn.Pos()) {
		l.queued[fn] = true
		l.queue = append(l.queue, fn)
	}
}

func (l *lowering) inTest(p token.Pos) bool { return strings.HasSuffix(l.pos(p).File, "_test.go") }

func (l *lowering) pos(p token.Pos) ir.Pos {
	at := l.fset.Position(p)
	return ir.Pos{File: at.Filename, Line: at.Line, Col: at.Column}
}

func funcSymbol(fn *ssa.Function) ir.Symbol {
	suffix := ""
	if i := strings.IndexByte(fn.Name(), '$'); i >= 0 {
		suffix = fn.Name()[i:]
	}
	for fn.Parent() != nil {
		fn = fn.Parent()
	}
	name, _, _ := strings.Cut(fn.Name(), "$")
	if object, ok := fn.Object().(*types.Func); ok && !strings.HasPrefix(name, "init#") {
		symbol := objectSymbol(object)
		symbol.Name += suffix
		return symbol
	}
	if fn.Pkg == nil {
		return ir.Symbol{Name: fn.String()}
	}
	return ir.Symbol{Pkg: fn.Pkg.Pkg.Path(), Name: name + suffix}
}

func objectSymbol(object types.Object) ir.Symbol {
	symbol := ir.Symbol{Name: object.Name()}
	if object.Pkg() != nil {
		symbol.Pkg = object.Pkg().Path()
	}
	if fn, ok := object.(*types.Func); ok && fn.Signature().Recv() != nil {
		if named, ok := pointee(fn.Signature().Recv().Type()).(*types.Named); ok {
			symbol.Name = named.Obj().Name() + "." + symbol.Name
		}
	}
	return symbol
}
