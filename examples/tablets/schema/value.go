package schema

import (
	"encoding/hex"
	"maps"
	"math"
	"strconv"
)

// Kind is how a value is stored.
type Kind uint8

// The built-in types, and the kind of every named one.
const (
	KindInt Kind = iota + 1
	KindFloat
	KindBool
	KindText
	KindBytes
	KindLabel
)

// KindOf returns the kind of the type with this name.
func KindOf(typeName string) Kind {
	for kind := KindInt; kind < KindLabel; kind++ {
		if kind.String() == typeName {
			return kind
		}
	}
	return KindLabel
}

func (k Kind) String() string {
	if k < KindInt || k > KindLabel {
		return "nothing"
	}
	return [...]string{"int", "float", "bool", "text", "bytes", "label"}[k-1]
}

// Row is a row's values, by the names of their columns. Any column may be left out.
//
// A row that is read has its names in lower case, however the table's definition spelt them.
// [Row.Get] and [Row.Set] take any spelling.
type Row map[string]Value

// Get returns a column's value, or the zero Value if the row lacks it.
func (r Row) Get(column string) Value {
	if value, found := r[column]; found {
		return value
	}
	column = Fold(column)
	for name, value := range r {
		if Fold(name) == column {
			return value
		}
	}
	return Value{}
}

// Set gives a column a value, in place of any that it has under another spelling.
func (r Row) Set(column string, value Value) {
	column = Fold(column)
	maps.DeleteFunc(r, func(name string, _ Value) bool { return Fold(name) == column })
	r[column] = value
}

// Value is one column of one row. Values can be compared with ==. That of a named type is the [Text] of its label.
//
// An accessor of another kind than the value's returns zero. [Value.Kind] tells which one applies.
type Value struct {
	kind Kind
	bits uint64
	text string
}

// Int returns a value for an int column.
func Int(n int64) Value { return Value{kind: KindInt, bits: uint64(n)} }

// Float returns a value for a float column. Two are equal if their bits are.
func Float(f float64) Value { return Value{kind: KindFloat, bits: math.Float64bits(f)} }

// Bool returns a value for a bool column.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Text returns a value for a text column, which takes UTF-8, or for one of a named type.
func Text(s string) Value { return Value{kind: KindText, text: s} }

// Bytes returns a value for a bytes column. It copies b.
func Bytes(b []byte) Value { return Value{kind: KindBytes, text: string(b)} }

// Kind is 0 for the zero Value, which a [Row] gives for a column that it lacks.
func (v Value) Kind() Kind { return v.kind }

// Int returns what [Int] was given, or else 0.
func (v Value) Int() int64 { return int64(v.only(KindInt).bits) }

// Float returns what [Float] was given, or else 0.
func (v Value) Float() float64 { return math.Float64frombits(v.only(KindFloat).bits) }

// Bool returns what [Bool] was given, or else false.
func (v Value) Bool() bool { return v.only(KindBool).bits != 0 }

// Text returns what [Text] was given, or else "". [Value.String] shows any kind.
func (v Value) Text() string { return v.only(KindText).text }

// Bytes returns a copy of what [Bytes] was given, or else nil.
func (v Value) Bytes() []byte {
	if v.kind != KindBytes {
		return nil
	}
	return []byte(v.text)
}

// only returns v if it is of this kind, and otherwise the zero Value.
func (v Value) only(kind Kind) Value {
	if v.kind != kind {
		return Value{}
	}
	return v
}

// String shows the value, with bytes in hexadecimal.
func (v Value) String() string {
	switch v.kind {
	case KindInt:
		return strconv.FormatInt(v.Int(), 10)
	case KindFloat:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case KindBool:
		return strconv.FormatBool(v.Bool())
	case KindBytes:
		return "0x" + hex.EncodeToString(v.Bytes())
	default:
		return v.text
	}
}
