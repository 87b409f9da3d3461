package ir

import "strings"

// TypeID is a type's fully qualified spelling.
type TypeID string

// Kind is the shape of a type.
type Kind uint8

// The kinds.
const (
	Scalar Kind = iota
	Integer
	Float
	String
	Bool
	Pointer
	SliceOf
	Array
	Map
	Struct
	Tuple
	Interface
	Function
	Chan
	Parameter
)

// Type describes a type. One from a package that is not followed has no fields or methods.
type Type struct {
	ID        TypeID
	Kind      Kind
	Name      Symbol // zero if it has none
	Key, Elem TypeID
	Fields    []Field
	Methods   map[string]Method // declared, not promoted
	Args      []TypeID
	Index     int  // of a Parameter
	Prints    bool // it has a String, Error or Format method
	Service   bool // its pointer implements ClusteredService
}

// Field is a field of a struct or an element of a tuple.
type Field struct {
	Slot     string // "pkg/path.Type.field", or a tuple's index
	Type     TypeID
	Pos      Pos
	Embedded bool
	Encoded  bool // reflective encoders see it
	Derived  bool // tagged `lockstep:"derived"`
}

// Label returns a field's slot as "Type.field".
func Label(slot string) string {
	_, label, _ := strings.Cut(slot[strings.LastIndexByte(slot, '/')+1:], ".")
	return label
}

// Method is a declared method.
type Method struct {
	Func      Symbol
	ByPointer bool
}
