package state

import (
	"container/heap"
	"reflect"
	"regexp"
	"strings"
	"sync"
)

// plan is how the values of one type are copied.
type plan struct {
	ignored bool
	packed  bool
	heap    bool
	fields  []*Field // those that count
	special func(w *walker, n *node, v reflect.Value)
}

var plans sync.Map // reflect.Type to *plan

var (
	// metricName is lockstep-vet's rule for a metric.
	metricName = regexp.MustCompile(`(?i)metric|stats|latenc|histogram|timing|elapsed|took|slowest|busy`)
	// scratchName includes the caches in generated protobuf code.
	scratchName = regexp.MustCompile(`(?i)scratch|^(xxx_)?sizecache$`)
	// arrayName is for arrays, which nothing resets, so no experiment can show them to be scratch.
	arrayName = regexp.MustCompile(`(?i)(buf|buffer|tmp|temp)$`)
	heapName  = regexp.MustCompile(`(^h|H)eap`)
	placeName = regexp.MustCompile(`(?i)^(i|at)$|idx|index|pos|slot|place`)
)

func planFor(t reflect.Type) *plan {
	known, ok := plans.Load(t)
	if !ok {
		known, _ = plans.LoadOrStore(t, newPlan(t))
	}
	return known.(*plan)
}

func newPlan(t reflect.Type) *plan {
	if special := specialFor(t); special != nil {
		return &plan{special: special}
	}
	p := &plan{ignored: holdsNoState(t), heap: isHeap(t)}
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		element := t.Elem().Kind()
		p.packed = !p.heap && element >= reflect.Bool && element <= reflect.Uint64 && specialFor(t.Elem()) == nil
	case reflect.Struct:
		for f := range t.Fields() {
			if !isExcused(f) {
				holdsHeap := f.Type.Kind() == reflect.Slice && (p.heap || heapName.MatchString(f.Name))
				p.fields = append(p.fields, &Field{name: f.Name, index: f.Index[0], typ: f.Type, heap: holdsHeap, place: placeName.MatchString(f.Name)})
			}
		}
	}
	return p
}

func isHeap(t reflect.Type) bool {
	name, _, _ := strings.Cut(t.Name(), "[")
	return reflect.PointerTo(t).Implements(reflect.TypeFor[heap.Interface]()) || heapName.MatchString(name)
}

func isExcused(f reflect.StructField) bool {
	tag := strings.ToLower(strings.TrimSpace(f.Tag.Get("lockstep")))
	return f.Name == "_" || strings.HasPrefix(tag, "derived") || holdsNoState(f.Type) ||
		metricName.MatchString(f.Name) || scratchName.MatchString(f.Name) ||
		f.Type.Kind() == reflect.Array && f.Type.Elem().Kind() == reflect.Uint8 && arrayName.MatchString(f.Name)
}

func holdsNoState(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr:
		return true
	case reflect.Struct:
		return specialFor(t) == nil && isTool(t)
	default:
		return false
	}
}
