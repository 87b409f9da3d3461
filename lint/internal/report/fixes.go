package report

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/astutil"

	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
	"github.com/lockstep/lockstep/lint/internal/rules"
)

// fixer edits the syntax around one fault. Each method returns nil unless its edit is sure to compile.
type fixer struct {
	*analysis.Pass
	file *ast.File
	path []ast.Node // innermost first
}

func (r reporter) fixes(f rules.Finding) []analysis.SuggestedFix {
	at := f.Site.Pos
	if f.Hazard == known.Fusion {
		at = f.Site.Product
	}
	pos := r.locate(at)
	i := slices.IndexFunc(r.pass.Files, func(file *ast.File) bool { return file.FileStart <= pos && pos < file.FileEnd })
	if i < 0 {
		return nil
	}
	x := fixer{Pass: r.pass, file: r.pass.Files[i]}
	x.path, _ = astutil.PathEnclosingInterval(x.file, pos, pos+1)

	var message string
	var edits []analysis.TextEdit
	switch f.Hazard {
	case known.Clock:
		message, edits = "Use cluster time", x.clusterTime()
	case known.Zone:
		message, edits = "Convert to UTC", x.utc()
	case known.Fusion:
		message, edits = "Round the product", x.round()
	case rules.MapOrder:
		message, edits = "Range over sorted keys", x.sortKeys()
	case rules.KeptMessage:
		message, edits = "Keep a copy", x.clone(f.Site.Op)
	}
	if edits == nil {
		return nil
	}
	return []analysis.SuggestedFix{{Message: message, TextEdits: edits}}
}

func enclosing[N ast.Node](x fixer) (node N, found bool) {
	for _, n := range x.path {
		if node, found = n.(N); found {
			break
		}
	}
	return node, found
}

func replace(from, to token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: from, End: to, NewText: []byte(text)}
}

func wrap(n ast.Node, before, after string) []analysis.TextEdit {
	return []analysis.TextEdit{replace(n.Pos(), n.Pos(), before), replace(n.End(), n.End(), after)}
}

// timeCall returns the call at the fault and its name, if it is of a function of package time.
func (x fixer) timeCall() (*ast.CallExpr, string) {
	if call, ok := enclosing[*ast.CallExpr](x); ok {
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
			if fn, ok := x.TypesInfo.Uses[selector.Sel].(*types.Func); ok && fn.Pkg() != nil && fn.Pkg().Path() == "time" {
				return call, fn.Name()
			}
		}
	}
	return nil, ""
}

func (x fixer) lookup(name string) types.Object {
	pos := x.path[0].Pos()
	_, object := x.Pkg.Scope().Innermost(pos).LookupParent(name, pos)
	return object
}

// view returns the name of a Cluster or View that is a parameter in scope, or "".
func (x fixer) view() string {
	fn, ok := enclosing[*ast.FuncDecl](x)
	if !ok {
		return ""
	}
	for _, param := range fn.Type.Params.List {
		t := x.TypesInfo.TypeOf(param.Type).String()
		for _, name := range param.Names {
			if (t == known.Service+".Cluster" || t == known.Service+".View") && x.lookup(name.Name) == x.TypesInfo.Defs[name] {
				return name.Name
			}
		}
	}
	return ""
}

// clusterTime leaves the import of time to the driver, which removes it if it falls out of use.
func (x fixer) clusterTime() []analysis.TextEdit {
	view := x.view()
	switch call, name := x.timeCall(); {
	case view == "":
	case name == "Now" && !x.startsStopwatch():
		return []analysis.TextEdit{replace(call.Pos(), call.End(), view+".Time()")}
	case name == "Since":
		return []analysis.TextEdit{replace(call.Pos(), call.Lparen, view+".Time().Sub")}
	}
	return nil
}

// startsStopwatch reports whether the time is kept in a variable that goes to
// time.Since, which a fix would leave comparing two different clocks.
func (x fixer) startsStopwatch() bool {
	assign, isAssigned := enclosing[*ast.AssignStmt](x)
	fn, inFunction := enclosing[*ast.FuncDecl](x)
	if !isAssigned || !inFunction {
		return false
	}
	for n := range ast.Preorder(fn) {
		if call, ok := n.(*ast.CallExpr); ok && types.ExprString(call) == "time.Since("+types.ExprString(assign.Lhs[0])+")" {
			return true
		}
	}
	return false
}

func (x fixer) utc() []analysis.TextEdit {
	if call, name := x.timeCall(); slices.Contains([]string{"Unix", "UnixMilli", "UnixMicro"}, name) {
		return []analysis.TextEdit{replace(call.End(), call.End(), ".UTC()")}
	}
	return nil
}

func (x fixer) round() []analysis.TextEdit {
	if product, ok := enclosing[*ast.BinaryExpr](x); ok && product.Op == token.MUL {
		if t, ok := x.TypesInfo.TypeOf(product).(*types.Basic); ok {
			return wrap(product, t.Name()+"(", ")")
		}
	}
	return nil
}

// sortKeys keeps range's rule that an entry deleted before its turn is skipped.
func (x fixer) sortKeys() []analysis.TextEdit {
	loop, ok := x.path[0].(*ast.RangeStmt)
	if !ok || loop.Tok != token.DEFINE || !isPath(loop.X) {
		return nil
	}
	m, ok := x.TypesInfo.TypeOf(loop.X).Underlying().(*types.Map)
	if !ok {
		return nil
	}
	key, operand := types.ExprString(loop.Key), types.ExprString(loop.X)
	if key == "_" {
		key = x.unused("key")
	}
	basic, isBasic := m.Key().Underlying().(*types.Basic)
	imports, importable := x.imports("maps", "slices")
	if !isBasic || basic.Info()&(types.IsInteger|types.IsString) == 0 || !importable || key == operand {
		return nil
	}
	head := fmt.Sprintf("_, %s := range slices.Sorted(maps.Keys(%s)) {", key, operand)
	edits := []analysis.TextEdit{replace(loop.Key.Pos(), loop.Body.Lbrace+1, head)}
	if loop.Value != nil && types.ExprString(loop.Value) != "_" && len(loop.Body.List) > 0 {
		first, value := loop.Body.List[0].Pos(), types.ExprString(loop.Value)
		lookup := fmt.Sprintf("%s := %s[%s]\n", value, operand, key)
		if x.TypesInfo.Scopes[loop.Body].Lookup(value) != nil {
			return nil
		}
		if deletes(loop.Body) {
			lookup = fmt.Sprintf("%s, %s := %s[%s]\nif !%[2]s {\ncontinue\n}\n", value, x.unused("present"), operand, key)
		}
		edits = append(edits, replace(first, first, lookup))
	}
	return append(imports, edits...)
}

func deletes(body ast.Node) bool {
	for n := range ast.Preorder(body) {
		if id, ok := n.(*ast.Ident); ok && id.Name == "delete" {
			return true
		}
	}
	return false
}

// isPath reports whether e is a variable or a field, and so can be evaluated twice.
func isPath(e ast.Expr) bool {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		return isPath(selector.X)
	}
	_, ok := e.(*ast.Ident)
	return ok
}

// unused returns a name that the statement at the fault does not mention.
func (x fixer) unused(name string) string {
	for n := range ast.Preorder(x.path[0]) {
		if id, ok := n.(*ast.Ident); ok && id.Name == name {
			return x.unused(name + "2")
		}
	}
	return name
}

func (x fixer) clone(op ir.Op) []analysis.TextEdit {
	var value ast.Expr
	if call, ok := x.path[0].(*ast.CallExpr); ok && op == ir.Append && len(call.Args) == 2 {
		value = call.Args[1]
	} else if field, ok := x.path[0].(*ast.KeyValueExpr); ok {
		value = field.Value
	} else if assign, ok := enclosing[*ast.AssignStmt](x); ok && len(assign.Lhs) == 1 {
		value = assign.Rhs[0]
	}
	imports, ok := x.imports("bytes")
	if value == nil || !ok || !types.Identical(x.TypesInfo.TypeOf(value), types.NewSlice(types.Typ[types.Byte])) {
		return nil
	}
	return append(imports, wrap(value, "bytes.Clone(", ")")...)
}

// imports returns the edits that make standard packages usable at the fault, if their names are free.
func (x fixer) imports(paths ...string) (edits []analysis.TextEdit, ok bool) {
	for _, path := range paths {
		if object := x.lookup(path); object != nil {
			if pkg, ok := object.(*types.PkgName); !ok || pkg.Imported().Path() != path {
				return nil, false
			}
		} else if decl, ok := x.file.Decls[0].(*ast.GenDecl); ok && decl.Tok == token.IMPORT && decl.Lparen.IsValid() {
			edits = append(edits, replace(decl.Lparen+1, decl.Lparen+1, "\n\t"+strconv.Quote(path)))
		} else {
			edits = append(edits, replace(x.file.Name.End(), x.file.Name.End(), "\n\nimport "+strconv.Quote(path)))
		}
	}
	return edits, true
}
