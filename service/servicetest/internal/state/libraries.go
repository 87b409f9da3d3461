package state

import (
	"bytes"
	"container/list"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/libraries"
)

const framework = "github.com/lockstep/lockstep"

var (
	// toolPackages have locks, loggers, metrics, encoders and handles, and no data.
	toolPackages = packages(libraries.Observability + ` bufio compress context crypto/internal hash internal os runtime testing
		text/template html/template golang.org/x/sync google.golang.org/protobuf/internal
		github.com/klauspost/compress github.com/zeebo/xxh3 github.com/cespare/xxhash ` +
		framework + "/internal/machine " + framework + "/snapshot")
	toolTypes = regexp.MustCompile(`^(sync\.\w+|(json|jsontext|gob|xml)\.(En|De)coder|csv\.(Reader|Writer)|flatbuffers\.Builder|btree\.PathHint|codec\.Verifier|strings\.Replacer)$`)

	numberPackages = packages(`math/big github.com/shopspring/decimal github.com/cockroachdb/apd`)
	treePackages   = packages(`github.com/tidwall/btree github.com/google/btree`)
)

// packages matches the import paths in a list, and those below them.
func packages(list string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(strings.Fields(regexp.QuoteMeta(list)), "|") + `)(/|$)`)
}

func isTool(t reflect.Type) bool {
	return toolPackages.MatchString(t.PkgPath()) || toolTypes.MatchString(t.String())
}

// specialFor returns how to copy a library's type whose memory is not its meaning, or nil.
func specialFor(t reflect.Type) func(*walker, *node, reflect.Value) {
	switch t {
	case reflect.TypeFor[time.Time]():
		return asText(func(t *time.Time) string { return t.UTC().Format(time.RFC3339Nano) })
	case reflect.TypeFor[big.Float]():
		return asText(func(f *big.Float) string { return f.Text('g', -1) })
	case reflect.TypeFor[time.Location](), reflect.TypeFor[regexp.Regexp](), reflect.TypeFor[bytes.Buffer](), reflect.TypeFor[strings.Builder]():
		return asText(fmt.Stringer.String)
	case reflect.TypeFor[sync.Map]():
		return copySyncMap
	case reflect.TypeFor[list.List]():
		return copyList
	case reflect.TypeFor[list.Element]():
		return func(w *walker, n *node, v reflect.Value) {
			n.kind, n.edges = pointer, []edge{{to: w.walk(v.FieldByName("Value"))}}
		}
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	_, hasRoot := t.FieldByName("root")
	switch path := t.PkgPath(); {
	case numberPackages.MatchString(path) && reflect.PointerTo(t).Implements(reflect.TypeFor[fmt.Stringer]()):
		return asText(fmt.Stringer.String)
	case treePackages.MatchString(path) && hasRoot:
		return copyTree
	case path == "sync/atomic" && strings.HasPrefix(t.Name(), "Pointer["):
		return func(w *walker, n *node, v reflect.Value) {
			n.kind, n.edges = pointer, []edge{{to: w.walk(v.Addr().MethodByName("Load").Call(nil)[0])}}
		}
	case path == "reflect" && t.Name() == "rtype":
		return asText(fmt.Stringer.String)
	default:
		return nil
	}
}

func asText[T any](text func(T) string) func(*walker, *node, reflect.Value) {
	return func(_ *walker, n *node, v reflect.Value) { n.kind, n.text = opaque, text(v.Addr().Interface().(T)) }
}

func copySyncMap(w *walker, n *node, v reflect.Value) {
	n.kind, w.tables = table, append(w.tables, n)
	for key, value := range v.Addr().Interface().(*sync.Map).Range {
		w.addEntry(n, reflect.ValueOf(&key).Elem(), reflect.ValueOf(&value).Elem())
	}
}

func copyList(w *walker, n *node, v reflect.Value) {
	n.kind = sequence
	for e := v.Addr().Interface().(*list.List).Front(); e != nil; e = e.Next() {
		n.edges = append(n.edges, edge{to: w.walk(reflect.ValueOf(&e.Value).Elem())})
	}
}

// copyTree reads a B-tree's nodes, and so takes no lock and calls no comparison of the user's.
func copyTree(w *walker, n *node, v reflect.Value) {
	n.kind = sequence
	add := func(item reflect.Value) { n.edges = append(n.edges, edge{to: w.walk(item)}) }
	if strings.HasPrefix(v.Type().Name(), "Map[") {
		n.kind, w.tables = table, append(w.tables, n)
		add = func(pair reflect.Value) { w.addEntry(n, open(pair.Field(1)), open(pair.Field(0))) }
	}
	scanTree(open(v.FieldByName("root")), add)
}

func scanTree(at reflect.Value, add func(reflect.Value)) {
	if at.IsNil() {
		return
	}
	items, children := open(at.Elem().FieldByName("items")), reflect.Indirect(open(at.Elem().FieldByName("children")))
	for i := range items.Len() + 1 {
		if children.IsValid() && i < children.Len() {
			scanTree(children.Index(i), add)
		}
		if i < items.Len() {
			add(items.Index(i))
		}
	}
}
