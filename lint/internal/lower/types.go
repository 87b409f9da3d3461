package lower

import (
	"fmt"
	"go/types"
	"reflect"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// typeID adds t, and the types that it is made of, to the package.
func (l *lowering) typeID(t types.Type) ir.TypeID {
	t = types.Unalias(t)
	switch t.(type) {
	case *types.Basic, *types.Named, *types.Pointer, *types.Slice, *types.Array, *types.Map, *types.Chan,
		*types.Struct, *types.Tuple, *types.Interface, *types.Signature, *types.TypeParam:
	default:
		return "" // one of SSA's own
	}
	if id, ok := l.types.At(t).(ir.TypeID); ok {
		return id
	}
	out := &ir.Type{ID: ir.TypeID(types.TypeString(t, nil))}
	switch t := t.(type) {
	case *types.TypeParam:
		out.Kind, out.Index = ir.Parameter, l.behind[t]+t.Index()
		out.ID = ir.TypeID(fmt.Sprintf("#%d", out.Index))
	case *types.Named:
		if scope := t.Obj().Parent(); t.Obj().Pkg() != nil && scope != nil && scope != t.Obj().Pkg().Scope() {
			out.ID += ir.TypeID("@" + l.pos(t.Obj().Pos()).String())
		}
	}
	l.types.Set(t, out.ID)
	l.out.Types = append(l.out.Types, out)
	if named, ok := t.(*types.Named); ok {
		l.describeNamed(out, named)
	}
	if out.Kind != ir.Parameter {
		l.describeShape(out, t)
	}
	return out.ID
}

func (l *lowering) describeNamed(out *ir.Type, t *types.Named) {
	out.Name = objectSymbol(t.Obj())
	out.Prints = prints(t)
	for arg := range t.TypeArgs().Types() {
		out.Args = append(out.Args, l.typeID(arg))
	}
	if !known.Followed(out.Name.Pkg) {
		return
	}
	out.Service = isService(t)
	out.Methods = map[string]ir.Method{}
	for m := range t.Origin().Methods() {
		_, byPointer := types.Unalias(m.Signature().Recv().Type()).(*types.Pointer)
		out.Methods[m.Name()] = ir.Method{Func: objectSymbol(m), ByPointer: byPointer}
	}
}

func (l *lowering) describeShape(out *ir.Type, t types.Type) {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		out.Kind = basicKind(u)
	case *types.Pointer:
		out.Kind, out.Elem, out.Prints = ir.Pointer, l.typeID(u.Elem()), prints(t)
	case *types.Slice:
		out.Kind, out.Elem = ir.SliceOf, l.typeID(u.Elem())
	case *types.Array:
		out.Kind, out.Elem = ir.Array, l.typeID(u.Elem())
	case *types.Map:
		out.Kind, out.Key, out.Elem = ir.Map, l.typeID(u.Key()), l.typeID(u.Elem())
	case *types.Chan:
		out.Kind = ir.Chan
	case *types.Interface:
		out.Kind = ir.Interface
	case *types.Signature:
		out.Kind = ir.Function
	case *types.Tuple:
		out.Kind = ir.Tuple
		for i := range u.Len() {
			out.Fields = append(out.Fields, ir.Field{Slot: strconv.Itoa(i), Type: l.typeID(u.At(i).Type()), Encoded: true})
		}
	case *types.Struct:
		out.Kind = ir.Struct
		if out.Name.Pkg == "" || known.Followed(out.Name.Pkg) {
			for i := range u.NumFields() {
				out.Fields = append(out.Fields, l.field(t, u, i))
			}
		}
	}
}

func (l *lowering) field(owner types.Type, s *types.Struct, i int) ir.Field {
	f, tag := s.Field(i), reflect.StructTag(s.Tag(i))
	return ir.Field{
		Slot: slot(owner, i), Type: l.typeID(f.Type()), Pos: l.pos(f.Pos()), Embedded: f.Embedded(),
		Encoded: (f.Exported() || f.Embedded()) && tag.Get("json") != "-",
		Derived: strings.HasPrefix(strings.ToLower(strings.TrimSpace(tag.Get("lockstep"))), "derived"),
	}
}

// slot names field i of a struct type.
func slot(owner types.Type, i int) string {
	s, ok := owner.Underlying().(*types.Struct)
	if !ok {
		return ir.Elem
	}
	f := s.Field(i)
	if named, ok := types.Unalias(owner).(*types.Named); ok {
		name := objectSymbol(named.Obj())
		return name.Pkg + "." + name.Name + "." + f.Name()
	}
	return ".struct." + f.Name()
}

func basicKind(t *types.Basic) ir.Kind {
	switch info := t.Info(); {
	case info&types.IsInteger != 0:
		return ir.Integer
	case info&(types.IsFloat|types.IsComplex) != 0:
		return ir.Float
	case info&types.IsString != 0:
		return ir.String
	case info&types.IsBoolean != 0:
		return ir.Bool
	}
	return ir.Scalar
}

func hasInfo(t types.Type, info types.BasicInfo) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

func pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		t = p.Elem()
	}
	return types.Unalias(t)
}

func method(t types.Type, addressable bool, name string) *types.Func {
	object, _, _ := types.LookupFieldOrMethod(t, addressable, nil, name)
	m, _ := object.(*types.Func)
	return m
}

func prints(t types.Type) bool {
	return method(t, false, "String") != nil || method(t, false, "Error") != nil || method(t, false, "Format") != nil
}

func isService(t types.Type) bool {
	m := method(t, true, "OnSessionMessage")
	return m != nil && m.Signature().Params().Len() == 3 &&
		types.Unalias(m.Signature().Params().At(0).Type()).String() == known.Service+".Cluster" &&
		method(t, true, "OnTimerEvent") != nil && method(t, true, "OnTakeSnapshot") != nil && method(t, true, "OnLoadSnapshot") != nil
}
