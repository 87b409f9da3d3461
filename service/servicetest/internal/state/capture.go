package state

import (
	"math"
	"reflect"
	"strconv"
	"unsafe"
)

// bytesPerValue is how much text costs about as much to copy as one value.
const bytesPerValue = 256

// Of copies v, and does not change it.
func Of(v any) *State { return new(walker).capture(v) }

type walker struct {
	size    int
	seen    map[reference]*node
	tables  []*node
	heaps   []*node
	onField func(*Field, reflect.Value) // if set, is told of each field before it is copied
}

// reference names memory that may be reached twice.
type reference struct {
	address unsafe.Pointer
	length  int
	typ     reflect.Type
}

func (w *walker) capture(v any) *State {
	w.seen = map[reference]*node{}
	root := w.walk(reflect.ValueOf(&v).Elem())
	putInOrder(w.tables, w.heaps)
	return &State{root: root, Size: w.size}
}

// walk copies v, which must not be restricted as an unexported field is: see open.
func (w *walker) walk(v reflect.Value) *node {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	w.size++
	n, plan := &node{typ: v.Type()}, planFor(v.Type())
	if plan.ignored {
		return n
	}
	if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice && !plan.packed {
		at := reference{address: v.UnsafePointer(), typ: n.typ}
		if kind == reflect.Slice {
			at.length = v.Len()
		}
		if first := w.seen[at]; first != nil {
			return first
		}
		w.seen[at] = n
	}
	if plan.special != nil {
		plan.special(w, n, addressable(v))
	} else {
		w.fill(n, v, plan)
	}
	w.size += len(n.text) / bytesPerValue
	return n
}

func (w *walker) fill(n *node, v reflect.Value, plan *plan) {
	switch v.Kind() {
	case reflect.Interface: // nil
	case reflect.Pointer:
		if !v.IsNil() {
			n.kind, n.edges = pointer, []edge{{to: w.walk(v.Elem())}}
		}
	case reflect.Struct:
		w.fillRecord(n, addressable(v), plan.fields)
	case reflect.Map:
		n.kind, n.edges = table, make([]edge, 0, v.Len())
		w.tables = append(w.tables, n)
		for key, value := range v.Seq2() {
			w.addEntry(n, key, value)
		}
	case reflect.Slice, reflect.Array:
		if plan.packed {
			n.kind, n.text = packed, string(memoryOf(v))
			return
		}
		n.kind, n.edges = sequence, make([]edge, v.Len())
		for i := range n.edges {
			n.edges[i].to = w.walk(v.Index(i))
		}
	default:
		n.setScalar(v)
	}
	if plan.heap && n.kind == sequence {
		w.heaps = append(w.heaps, n)
	}
}

func (w *walker) fillRecord(n *node, v reflect.Value, fields []*Field) {
	n.kind, n.edges = record, make([]edge, len(fields))
	for i, field := range fields {
		value := open(v.Field(field.index))
		if w.onField != nil {
			w.onField(field, value)
		}
		n.edges[i] = edge{field: field, to: w.walk(value)}
		if field.heap {
			w.heaps = append(w.heaps, n.edges[i].to)
		}
	}
}

func (w *walker) addEntry(n *node, key, value reflect.Value) {
	n.edges = append(n.edges, edge{key: w.walk(key), to: w.walk(value)})
}

func (n *node) setScalar(v reflect.Value) {
	n.kind = scalar
	switch {
	case v.CanInt():
		n.bits = uint64(v.Int())
	case v.CanUint():
		n.bits = v.Uint()
	case v.CanFloat():
		if f := v.Float(); math.IsNaN(f) {
			n.bits = math.Float64bits(math.NaN())
		} else if f != 0 { // encoders drop the sign of zero
			n.bits = math.Float64bits(f)
		}
	case v.CanComplex():
		n.kind, n.text = opaque, strconv.FormatComplex(v.Complex(), 'g', -1, 128)
	case v.Kind() == reflect.String:
		n.text = v.String()
	case v.Bool():
		n.bits = 1
	}
}

// unpack returns element i of a packed node.
func (n *node) unpack(i int) *node {
	element, v := &node{typ: n.typ.Elem()}, reflect.New(n.typ.Elem())
	size := int(element.typ.Size())
	copy(unsafe.Slice((*byte)(v.UnsafePointer()), size), n.text[i*size:])
	element.setScalar(v.Elem())
	return element
}

func memoryOf(v reflect.Value) []byte {
	if v.Kind() == reflect.Array {
		v = addressable(v).Slice(0, v.Len())
	}
	return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size()))
}

// open lifts reflection's restrictions on an addressable unexported field.
func open(v reflect.Value) reflect.Value {
	if v.CanInterface() {
		return v
	}
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}
