// Package ir is the form in which code travels between packages.
//
// A vet tool sees one package at a time, but whether a helper is sound depends
// on who calls it and where its result goes. So each package is reduced to this
// small, serializable relative of SSA and handed to its importers as a fact.
package ir

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

// Symbol names a function, variable or type. A method's Name is "Type.Method".
type Symbol struct{ Pkg, Name string }

// String returns the name as source code would qualify it.
func (s Symbol) String() string {
	dir, pkg := path.Split(s.Pkg)
	if len(pkg) == 2 && pkg[0] == 'v' && dir != "" {
		pkg = path.Base(dir)
	}
	return pkg + "." + s.Name
}

// Base returns the name without its receiver.
func (s Symbol) Base() string { return s.Name[strings.LastIndexByte(s.Name, '.')+1:] }

// Pos is a place in a source file. Generated instructions have the zero Pos.
type Pos struct {
	File      string
	Line, Col int
}

// String returns "file.go:line".
func (p Pos) String() string { return fmt.Sprintf("%s:%d", filepath.Base(p.File), p.Line) }

// Reg names an instruction, and so its value, by its index in Func.Instrs.
type Reg int

// Op is an instruction's operation. The comments give the layout of Args.
type Op uint8

// The operations.
const (
	Compute   Op = iota // any pure function of Args
	Const               // Text is the value
	Param               // Index
	FreeVar             // Index
	Global              // the address of Symbol
	Closure             // Symbol, bound to Args
	Alloc               // new memory, sized by Args
	Alias               // [x], as another type
	Phi                 // one of Args, by predecessor
	Binary              // [x, y]; Text is the operator
	Box                 // [x], as an interface
	Unbox               // [x], asserted to be TypeArgs[0]
	Member              // [struct, array or tuple]; Text is the slot
	Address             // [pointer or slice, index?]; Text is the slot
	Slice               // [x, bounds...]; Text may be Emptied or Capped
	Load                // [pointer]
	Store               // [pointer, value]
	Lookup              // [map, key]
	MapSet              // [map, key, value]
	MapDelete           // [map, key?]; also clear
	MapNext             // [map]; yields (ok, key, value)
	Len                 // [x]
	Append              // [slice, slice]
	CopyInto            // [destination, source]
	Call                // [function, arguments...]
	Invoke              // [receiver, arguments...]; Text is the method
	Assert              // [condition]; one way leads to a call of panic
	Return              // results
	Hazard              // Text is one of the language's own hazards; Args is what it yields
)

// The slots of a value that are not struct fields.
const (
	Elem = "[]"
	Key  = "[key]"
)

// Recoded is the Text of a Compute that converts between a string and a slice.
const Recoded = "recoded"

// The Text of a Slice.
const (
	Emptied = "[:0]"
	Capped  = "[::n]"
)

// The Text of a Hazard.
const (
	Goroutine = "go statement"
	Channel   = "channel operation"
	Select    = "select"
	Uintptr   = "conversion of a pointer to uintptr"
	Fusable   = "x*y + z in floating point"
)

// Instr is one instruction.
type Instr struct {
	Op       Op
	Args     []Reg
	Variadic []Reg // of a Slice that packs variadic arguments: its elements
	Type     TypeID
	TypeArgs []TypeID
	Symbol   Symbol
	Text     string
	Index    int
	Block    int
	Pos      Pos
	Product  Pos // of a Fusable sum: its multiplication
}

// Guard is one arm of the branch that ends Block.
type Guard struct {
	Block int
	Taken bool
}

// Block is a basic block. Edges into a panic are left out.
type Block struct {
	Preds, Succs []int
	Cond         Reg     // meaningful with two successors, of which the first is "true"
	Guards       []Guard // the branches that directly decide whether it runs
	Rank         int     // rises along every edge that does not close a loop
	Loops        []int   // the headers of the loops around it, innermost first
}

// Func is a function or a function literal.
type Func struct {
	Symbol  Symbol
	Pos     Pos
	Params  []TypeID // the receiver first
	Results []TypeID
	Instrs  []Instr
	Blocks  []Block
}

// Outermost returns the declared function that holds a literal, or else s.
func (s Symbol) Outermost() Symbol {
	s.Name, _, _ = strings.Cut(s.Name, "$")
	return s
}
