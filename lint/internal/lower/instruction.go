package lower

import (
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"strconv"

	"golang.org/x/tools/go/ssa"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

func (b *body) translate(instr ssa.Instruction) ir.Instr {
	switch v := instr.(type) {
	case *ssa.Alloc:
		return b.op(ir.Alloc, "")
	case *ssa.MakeMap:
		return b.op(ir.Alloc, "")
	case *ssa.MakeSlice:
		return b.op(ir.Alloc, "", v.Len)
	case *ssa.MakeClosure:
		return b.closure(v.Fn.(*ssa.Function), v.Bindings)
	case *ssa.MakeInterface:
		return b.op(ir.Box, "", v.X)
	case *ssa.TypeAssert:
		out := b.op(ir.Unbox, "", v.X)
		out.TypeArgs = []ir.TypeID{b.typeID(v.AssertedType)}
		return out
	case *ssa.ChangeType:
		if _, generic := types.Unalias(v.X.Type()).(*types.TypeParam); generic && types.IsInterface(v.Type()) {
			return b.op(ir.Box, "", v.X)
		}
		return b.op(ir.Alias, "", v.X)
	case *ssa.ChangeInterface:
		return b.op(ir.Alias, "", v.X)
	case *ssa.SliceToArrayPointer:
		return b.op(ir.Alias, "", v.X)
	case *ssa.Range:
		return b.op(ir.Alias, "", v.X)
	case *ssa.Convert:
		return b.convert(v)
	case *ssa.Phi:
		return b.op(ir.Phi, "", v.Edges...)
	case *ssa.BinOp:
		return b.binary(v)
	case *ssa.UnOp:
		return b.unary(v)
	case *ssa.Field:
		return b.op(ir.Member, slot(v.X.Type(), v.Field), v.X)
	case *ssa.Index:
		return b.op(ir.Member, ir.Elem, v.X, v.Index)
	case *ssa.Extract:
		return b.op(ir.Member, strconv.Itoa(v.Index), v.Tuple)
	case *ssa.FieldAddr:
		return b.op(ir.Address, slot(pointee(v.X.Type()), v.Field), v.X)
	case *ssa.IndexAddr:
		return b.op(ir.Address, ir.Elem, v.X, v.Index)
	case *ssa.Slice:
		return b.slice(v)
	case *ssa.Store:
		return b.store(v)
	case *ssa.Lookup:
		return b.op(ir.Lookup, "", v.X, v.Index)
	case *ssa.MapUpdate:
		return b.op(ir.MapSet, "", v.Map, v.Key, v.Value)
	case *ssa.Next:
		if !v.IsString {
			out := b.op(ir.MapNext, "", v.Iter)
			out.Pos = b.pos(v.Iter.Pos())
			return out
		}
	case *ssa.Return:
		return b.op(ir.Return, "", v.Results...)
	case *ssa.If:
		return b.op(ir.Assert, "", v.Cond)
	case *ssa.Go:
		return b.op(ir.Hazard, ir.Goroutine)
	case *ssa.Send:
		return b.op(ir.Hazard, ir.Channel)
	case *ssa.Select:
		return b.op(ir.Hazard, ir.Select)
	case ssa.CallInstruction:
		return b.call(v.Common())
	}
	var operands []ssa.Value
	for _, operand := range instr.Operands(nil) {
		operands = append(operands, *operand)
	}
	return b.op(ir.Compute, "", operands...)
}

func (b *body) call(call *ssa.CallCommon) ir.Instr {
	operands := append([]ssa.Value{call.Value}, call.Args...)
	if call.IsInvoke() {
		return b.op(ir.Invoke, call.Method.Name(), operands...)
	}
	builtin, ok := call.Value.(*ssa.Builtin)
	if !ok {
		out := b.op(ir.Call, "", operands...)
		if body, ok := operands[len(operands)-1].(*ssa.MakeClosure); ok && !call.Pos().IsValid() {
			out.Pos = b.pos(body.Fn.Pos()) // a range over a function
		}
		return out
	}
	switch name := builtin.Name(); name {
	case "append":
		return b.op(ir.Append, "", call.Args...)
	case "copy":
		return b.op(ir.CopyInto, "", call.Args...)
	case "delete", "clear":
		return b.op(ir.MapDelete, "", call.Args...)
	case "len", "cap":
		return b.op(ir.Len, "", call.Args...)
	case "min", "max":
		return b.op(ir.Binary, name, call.Args...)
	case "String", "StringData", "Slice", "SliceData", "ssa:wrapnilchk":
		return b.op(ir.Alias, "", call.Args[0])
	}
	return b.op(ir.Compute, "", call.Args...)
}

// store places the copy of a captured parameter, which has no position, at the literal that captures it.
func (b *body) store(v *ssa.Store) ir.Instr {
	out := b.op(ir.Store, "", v.Addr, v.Val)
	if variable, ok := v.Addr.(*ssa.Alloc); ok && !v.Pos().IsValid() {
		for _, use := range *variable.Referrers() {
			if literal, ok := use.(*ssa.MakeClosure); ok {
				out.Pos = b.pos(literal.Fn.Pos())
			}
		}
	}
	return out
}

func (b *body) unary(v *ssa.UnOp) ir.Instr {
	switch v.Op {
	case token.MUL:
		return b.op(ir.Load, "", v.X)
	case token.ARROW:
		return b.op(ir.Hazard, ir.Channel)
	}
	return b.op(ir.Compute, "", v.X)
}

func (b *body) convert(v *ssa.Convert) ir.Instr {
	from, to := v.X.Type().Underlying(), v.Type().Underlying()
	switch {
	case from == types.Typ[types.UnsafePointer] && to == types.Typ[types.Uintptr]:
		return b.op(ir.Hazard, ir.Uintptr, v.X)
	case hasInfo(from, types.IsString) != hasInfo(to, types.IsString):
		return b.op(ir.Compute, ir.Recoded, v.X)
	case hasInfo(from, types.IsFloat) != hasInfo(to, types.IsFloat):
		return b.op(ir.Compute, "", v.X)
	}
	return b.op(ir.Alias, "", v.X)
}

func (b *body) slice(v *ssa.Slice) ir.Instr {
	if isZero(v.Max) {
		return b.op(ir.Alloc, "") // x[:0:0] shares nothing with x
	}
	out := b.op(ir.Slice, "", v.X, v.Low, v.High)
	out.Variadic = b.variadic(v.X)
	if _, fresh := v.X.(*ssa.Alloc); isZero(v.High) && !fresh {
		out.Text = ir.Emptied
	} else if v.Max != nil {
		out.Text = ir.Capped
	}
	return out
}

func isZero(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	return ok && c.Value != nil && constant.Sign(c.Value) == 0
}

func (b *body) binary(v *ssa.BinOp) ir.Instr {
	if (v.Op == token.ADD || v.Op == token.SUB) && hasInfo(v.Type(), types.IsFloat) {
		for _, operand := range []ssa.Value{v.X, v.Y} {
			if product := b.fusable(operand); product != nil {
				out := b.op(ir.Hazard, ir.Fusable, v.X, v.Y)
				out.Product = b.pos(product.Pos())
				return out
			}
		}
	}
	return b.op(ir.Binary, v.Op.String(), v.X, v.Y)
}

// fusable returns v if it is a product that the compiler may leave unrounded.
func (b *body) fusable(v ssa.Value) *ssa.BinOp {
	if negation, ok := v.(*ssa.UnOp); ok && negation.Op == token.SUB {
		v = negation.X
	}
	product, ok := v.(*ssa.BinOp)
	if !ok || product.Op != token.MUL || b.rounded[product.Pos()] || isPowerOfTwo(product.X) || isPowerOfTwo(product.Y) {
		return nil
	}
	return product
}

// isPowerOfTwo reports whether a product with v is exact, so that fusing changes nothing.
func isPowerOfTwo(v ssa.Value) bool {
	c, ok := v.(*ssa.Const)
	if !ok {
		return false
	}
	fraction, _ := math.Frexp(c.Float64())
	return math.Abs(fraction) == 0.5
}
