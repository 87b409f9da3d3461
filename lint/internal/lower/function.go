package lower

import (
	"go/constant"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

// body lowers one function.
type body struct {
	*lowering
	fn   *ir.Func
	regs map[ssa.Value]ir.Reg
}

func (l *lowering) function(fn *ssa.Function) *ir.Func {
	b := &body{lowering: l, regs: map[ssa.Value]ir.Reg{}}
	b.fn = &ir.Func{Symbol: funcSymbol(fn), Pos: l.pos(fn.Pos()), Blocks: controlFlow(fn)}
	for i, p := range fn.Params {
		b.fn.Params = append(b.fn.Params, l.typeID(p.Type()))
		b.define(p, ir.Instr{Op: ir.Param, Index: i})
	}
	for i, v := range fn.FreeVars {
		b.define(v, ir.Instr{Op: ir.FreeVar, Index: i})
	}
	for result := range fn.Signature.Results().Variables() {
		b.fn.Results = append(b.fn.Results, l.typeID(result.Type()))
	}

	// Number first and translate afterwards, since a phi may refer forwards.
	var kept []ssa.Instruction
	first := len(b.fn.Instrs)
	for _, block := range fn.Blocks {
		for _, instr := range block.Instrs {
			if b.matters(instr) {
				if v, ok := instr.(ssa.Value); ok {
					b.regs[v] = ir.Reg(first + len(kept))
				}
				kept = append(kept, instr)
			}
		}
	}
	b.fn.Instrs = append(b.fn.Instrs, make([]ir.Instr, len(kept))...)
	for i, instr := range kept {
		out := b.translate(instr)
		out.Block = instr.Block().Index
		if out.Pos.Line == 0 {
			out.Pos = l.pos(instr.Pos())
		}
		if v, ok := instr.(ssa.Value); ok {
			out.Type = l.typeID(v.Type())
		}
		b.fn.Instrs[first+i] = out
	}
	for i, block := range fn.Blocks {
		if branch, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If); ok {
			b.fn.Blocks[i].Cond = b.reg(branch.Cond)
		}
	}
	return b.fn
}

func (b *body) matters(instr ssa.Instruction) bool {
	switch instr := instr.(type) {
	case *ssa.If:
		return slices.ContainsFunc(instr.Block().Succs, func(next *ssa.BasicBlock) bool {
			last, panics := next.Instrs[len(next.Instrs)-1].(*ssa.Panic)
			return panics && last.Pos().IsValid()
		})
	case *ssa.Jump, *ssa.RunDefers, *ssa.Panic, *ssa.DebugRef:
		return false
	case *ssa.Call:
		// The solver decides which packages to initialize.
		callee := instr.Call.StaticCallee()
		return callee == nil || callee.Name() != "init" || callee.Signature.Recv() != nil
	case *ssa.Store:
		// A range over a function keeps a state variable. Only its exits, which are positive, matter.
		state, isConst := instr.Val.(*ssa.Const)
		if v, ok := instr.Addr.(*ssa.FreeVar); ok && isConst && strings.HasPrefix(v.Name(), "jump$") {
			return state.Int64() > 0
		}
	}
	return true
}

func (b *body) define(v ssa.Value, instr ir.Instr) ir.Reg {
	instr.Type = b.typeID(v.Type())
	b.regs[v] = ir.Reg(len(b.fn.Instrs))
	b.fn.Instrs = append(b.fn.Instrs, instr)
	return b.regs[v]
}

// reg returns the register of v, defining constants, variables and functions at first use.
func (b *body) reg(v ssa.Value) ir.Reg {
	if r, ok := b.regs[v]; ok {
		return r
	}
	switch v := v.(type) {
	case *ssa.Global:
		return b.define(v, ir.Instr{Op: ir.Global, Symbol: ir.Symbol{Pkg: v.Pkg.Pkg.Path(), Name: v.Name()}})
	case *ssa.Function:
		return b.define(v, b.closure(v, nil))
	case *ssa.Const:
		text := "nil"
		if v.Value != nil && v.Value.Kind() == constant.String {
			text = constant.StringVal(v.Value)
		} else if v.Value != nil {
			text = v.Value.String()
		}
		return b.define(v, ir.Instr{Op: ir.Const, Text: text})
	}
	return b.define(v, ir.Instr{Op: ir.Const})
}

// op returns an instruction on those of the values that are not nil.
func (b *body) op(op ir.Op, text string, values ...ssa.Value) ir.Instr {
	instr := ir.Instr{Op: op, Text: text}
	for _, v := range values {
		if v != nil {
			instr.Args = append(instr.Args, b.reg(v))
		}
	}
	return instr
}

func (b *body) closure(fn *ssa.Function, bindings []ssa.Value) ir.Instr {
	instr := b.op(ir.Closure, "", bindings...)
	for _, arg := range fn.TypeArgs() {
		instr.TypeArgs = append(instr.TypeArgs, b.typeID(arg))
	}
	if fn.Origin() != nil {
		fn = fn.Origin()
	}
	b.enqueue(fn)
	instr.Symbol = funcSymbol(fn)
	return instr
}

// variadic returns the arguments that the compiler packed into array, if it did.
func (b *body) variadic(array ssa.Value) (args []ir.Reg) {
	alloc, ok := array.(*ssa.Alloc)
	if !ok || alloc.Comment != "varargs" {
		return nil
	}
	for _, use := range *alloc.Referrers() {
		if element, ok := use.(*ssa.IndexAddr); ok {
			for _, use := range *element.Referrers() {
				if store, ok := use.(*ssa.Store); ok {
					args = append(args, b.reg(store.Val))
				}
			}
		}
	}
	return args
}
