package state

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"
)

// These change a field of a spare instance, for experiments that find its [Role].

func (f *Field) holdsCollection() bool {
	t := f.typ
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Map || isBuffer(t) || treePackages.MatchString(t.PkgPath())
}

func isBuffer(t reflect.Type) bool {
	return t == reflect.TypeFor[bytes.Buffer]() || t == reflect.TypeFor[strings.Builder]()
}

// in returns the field of each struct that v reaches and that has it.
func (f *Field) in(v any) (found []reflect.Value) {
	w := walker{onField: func(field *Field, value reflect.Value) {
		if field == f {
			found = append(found, value)
		}
	}}
	w.capture(v)
	return found
}

// Clear zeroes the field wherever v has it.
func (f *Field) Clear(v any) {
	for _, value := range f.in(v) {
		value.SetZero()
	}
}

// Soil puts stale contents in v's field, as an earlier use of a scratch buffer
// would have: those that it has in sample, twice over. It returns a function
// that reports whether v has since reset that memory, and holds in it what
// sample does.
func (f *Field) Soil(v, sample any) (wasReset func() bool) {
	targets, samples := f.in(v), f.in(sample)
	if len(targets) == 0 || len(targets) != len(samples) {
		return func() bool { return false }
	}
	var soiled []reflect.Value
	for i, target := range targets {
		soil(target, samples[i])
		soiled = append(soiled, reflect.ValueOf(target.Interface()))
	}
	return func() bool {
		return slices.EqualFunc(targets, soiled, sameMemory) && slices.EqualFunc(targets, samples, sameLeftovers)
	}
}

// sameLeftovers allows for a slice that was filled from a map.
func sameLeftovers(a, b reflect.Value) bool {
	ours, theirs := Of(a.Addr().Interface()), Of(b.Addr().Interface())
	return Compare(ours, theirs, nil) == nil || a.Kind() == reflect.Slice && a.Len() == b.Len() && sameContents(ours.root, theirs.root)
}

func soil(target, sample reflect.Value) {
	if target.Kind() == reflect.Pointer && !sample.IsNil() {
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		target, sample = target.Elem(), sample.Elem()
	}
	switch t := target.Type(); {
	case isBuffer(t):
		_, _ = target.Addr().Interface().(io.StringWriter).WriteString("stale") // it does not fail
	case t.Kind() == reflect.Slice:
		roomy := reflect.MakeSlice(t, 0, 4*sample.Cap()+2) // so that no append moves it
		target.Set(reflect.Append(reflect.AppendSlice(reflect.AppendSlice(roomy, sample), sample), reflect.Zero(t.Elem())))
	case t.Kind() == reflect.Map:
		target.Set(reflect.MakeMap(t))
		target.SetMapIndex(strangeKey(t.Key()), reflect.Zero(t.Elem()))
	}
}

// strangeKey is a key that a service is unlikely to set or delete by name.
func strangeKey(t reflect.Type) reflect.Value {
	key := reflect.New(t).Elem()
	switch {
	case key.CanInt():
		key.SetInt(-0x5a5a5a5a5a5a5a5b)
	case key.CanUint():
		key.SetUint(0xa5a5a5a5a5a5a5a5)
	case t.Kind() == reflect.String:
		key.SetString("\x00stale")
	}
	return key
}

// sameMemory tells a buffer that is reused from a value that is replaced, and may be state.
func sameMemory(now, soiled reflect.Value) bool {
	switch t := now.Type(); {
	case t.Kind() == reflect.Pointer:
		return !now.IsNil() && !treePackages.MatchString(t.Elem().PkgPath()) && now.UnsafePointer() == soiled.UnsafePointer()
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return now.UnsafePointer() == soiled.UnsafePointer()
	default:
		return isBuffer(t)
	}
}
