package state

import (
	"container/heap"
	"container/list"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/rs/zerolog"
	"github.com/tidwall/btree"
)

// box hides a value in an unexported field.
type box struct{ v any }

type ring struct {
	name string
	next *ring
}

func newRing(names ...string) *ring {
	nodes := make([]ring, len(names))
	for i, name := range names {
		nodes[i] = ring{name, &nodes[(i+1)%len(nodes)]}
	}
	return &nodes[0]
}

type job struct{ due, index int }

type jobs []*job

func (h jobs) Len() int           { return len(h) }
func (h jobs) Less(i, j int) bool { return h[i].due < h[j].due }
func (h jobs) Swap(i, j int)      { h[i], h[j], h[i].index, h[j].index = h[j], h[i], j, i }
func (h *jobs) Push(x any)        { x.(*job).index = len(*h); *h = append(*h, x.(*job)) }
func (h *jobs) Pop() (last any)   { last, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]; return last }

// ordered holds the same numbers in each kind of container, added in an order that the seed picks.
type ordered struct {
	tree    btree.Map[int, string]
	set     btree.Set[int]
	generic *btree.BTreeG[*job]
	queue   jobs
	byDue   map[int]*job
	byJob   map[*job]bool
	minHeap []int
}

func newOrdered(seed uint64) *ordered {
	o := &ordered{generic: btree.NewBTreeG(func(a, b *job) bool { return a.due < b.due }), byDue: map[int]*job{}, byJob: map[*job]bool{}}
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(500) {
		j := &job{due: i}
		o.tree.Set(i, fmt.Sprint(i))
		o.set.Insert(i)
		o.generic.Set(j)
		heap.Push(&o.queue, j)
		o.byDue[i], o.byJob[j], o.minHeap = j, true, append(o.minHeap, i)
	}
	return o
}

type tools struct {
	mu       sync.Mutex
	once     sync.Once
	log      zerolog.Logger
	slog     *slog.Logger
	builder  *flatbuffers.Builder
	encoder  *jsontext.Encoder
	callback func()
	wake     chan int
	keyBuf   [8]byte
	stats    int
	cached   int `lockstep:"derived"`
}

func usedTools() *tools {
	u := &tools{log: zerolog.New(os.Stderr), slog: slog.Default(), builder: flatbuffers.NewBuilder(9), encoder: jsontext.NewEncoder(os.Stderr), callback: func() {}, wake: make(chan int), keyBuf: [8]byte{1}, stats: 1, cached: 1}
	u.mu.Lock()
	u.once.Do(func() {})
	return u
}

func listOf(values ...any) *list.List {
	l := new(list.List)
	for _, v := range values {
		l.PushBack(v)
	}
	return l
}

func syncMapOf(value int) *sync.Map {
	m := new(sync.Map)
	m.Store("a", value)
	return m
}

func atomicOf(n int) *atomic.Pointer[int] {
	p := new(atomic.Pointer[int])
	p.Store(&n)
	return p
}

func selfHolding() []any {
	s, m := make([]any, 3), map[string]any{}
	s[0], s[1], s[2], m["self"] = s, m, &s[2], m
	return s
}

func TestEqualMeaningsAreEqual(t *testing.T) {
	now, huge := time.Now(), new(big.Int).Lsh(big.NewInt(1), 200)
	for name, pair := range map[string][2]any{
		"nil and empty slice":  {[]string(nil), make([]string, 0, 9)},
		"nil and empty bytes":  {[]byte(nil), []byte{}},
		"nil and empty map":    {map[int]int(nil), map[int]int{}},
		"nil and empty tree":   {(*btree.Map[int, int])(nil), btree.NewMap[int, int](4)},
		"capacity":             {[]int{1, 2}[:1], []int{1}},
		"zone and monotonic":   {now, now.Round(0).In(time.FixedZone("east", 3600))},
		"big integers":         {huge.Sub(huge, huge), new(big.Int)},
		"big fractions":        {big.NewRat(2, 4), big.NewRat(1, 2)},
		"big floats":           {big.NewFloat(1.5), new(big.Float).SetPrec(200).SetFloat64(1.5)},
		"NaN and zero":         {[]float64{math.NaN(), 0}, []float64{-math.NaN(), math.Copysign(0, -1)}},
		"NaN keys":             {map[float64]int{math.NaN(): 1, -math.NaN(): 2}, map[float64]int{math.NaN(): 2, -math.NaN(): 1}},
		"cycles":               {newRing("a", "b"), newRing("a", "b")},
		"cycles of containers": {selfHolding(), selfHolding()},
		"shapes":               {newOrdered(1), newOrdered(2)},
		"tools":                {usedTools(), new(tools)},
		"lists":                {list.New(), listOf()},
		"sync maps":            {syncMapOf(1), syncMapOf(1)},
		"expressions":          {regexp.MustCompile("a+"), regexp.MustCompile("a+")},
		"errors":               {errors.New("a"), errors.New("a")},
	} {
		if d := Compare(Of(&box{pair[0]}), Of(&box{pair[1]}), nil); d != nil {
			t.Errorf("%s: %s is %s and %s", name, d.Path, d.A, d.B)
		}
	}
}

func TestDifferencesHaveAPathAndBothValues(t *testing.T) {
	renamed := newOrdered(2)
	renamed.tree.Set(321, "other")
	epoch := time.Unix(0, 0)
	for _, test := range []struct {
		a, b any
		want string
	}{
		{-1, 2, `^box.v: -1 / 2$`},
		{1, 1.0, `^box.v: 1 \(int\) / 1 \(float64\)$`},
		{nil, false, `^box.v: nil .* / false`},
		{(*int)(nil), new(0), `^box.v: nil / 0$`},
		{[]int16{1, -2}, []int16{1, 3}, `^box.v\[1\]: -2 / 3$`},
		{[2]byte{'a', 'b'}, [2]byte{'a', 'c'}, `^box.v: "ab" / "ac"$`},
		{[]string{"a", "b"}, []string{"b", "a"}, `^box.v\[0\]: "a" / "b"$`},
		{make([]int, 20), []int{}, `^box.v: \{0, .* 20 in all\} / empty$`},
		{map[string][]int{"a": nil}, map[string][]int{}, `^box.v\["a"\]: empty / no such entry$`},
		{map[job]int{}, map[job]int{{1, 2}: 3}, `^box.v\[\{due: 1, index: 2\}\]: no such entry / 3$`},
		{epoch, epoch.Add(1), `^box.v: 1970-01-01T00:00:00Z / 1970-01-01T00:00:00.000000001Z$`},
		{big.NewInt(5), big.NewInt(-5), `^box.v: 5 / -5$`},
		{newRing("a", "b"), newRing("a", "b", "c"), `^box.v.next.next.name: "a" / "c"$`},
		{newOrdered(1), renamed, `^box.v.tree\[321\]: "321" / "other"$`},
		{jobs{{1, 0}, {2, 1}}, jobs{{1, 0}, {3, 1}}, `^box.v\[\d+\].due: `},
		{listOf(1, 2), listOf(2, 1), `^box.v\[0\]: 1 / 2$`},
		{syncMapOf(1), syncMapOf(2), `^box.v\["a"\]: 1 / 2$`},
		{atomicOf(1), atomicOf(2), `^box.v: 1 / 2$`},
	} {
		d := Compare(Of(&box{test.a}), Of(&box{test.b}), nil)
		if d == nil {
			t.Errorf("no difference, want %s", test.want)
		} else if got := d.Path + ": " + d.A + " / " + d.B; !regexp.MustCompile(test.want).MatchString(got) {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestACopyDoesNotSeeLaterChanges(t *testing.T) {
	data := []byte("a")
	before := Of(&box{data})
	data[0] = 'b'
	if Compare(before, Of(&box{data}), nil) == nil {
		t.Fatal("the copy changed too")
	}
}
