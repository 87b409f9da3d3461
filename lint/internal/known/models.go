package known

import (
	"strings"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

// Behaviour is how a function moves data, beyond the rule for all of them:
// its results depend on everything that its arguments reach.
type Behaviour uint8

// The behaviours. Argument 0 is a method's receiver.
const (
	Pure    Behaviour = iota
	Inert             // does nothing that matters, as a lock does
	Observe           // a log or a metric
	Emit              // its arguments and the order of its calls are results of the service
	Mutate            // changes what argument Target points to
	Reset             // as Mutate, and leaves no trace of what was there
	Decode            // fills argument Target from the others
	Wrap              // the result stands for the stream in argument 0
	View              // the results share the memory of argument Target
	Take              // as View, and changes argument Target
	Extend            // appends to argument Target
	Clone             // a shallow copy of argument 0
	Sort              // sorts argument 0 in place
	Get               // reads the container in argument 0
	Put               // changes the container in argument 0
	Memoize           // returns a function that stands for argument 0
)

// Model describes a function whose code is not read.
type Model struct {
	Behaviour Behaviour
	Target    int
	Hazard    *Hazard
	Methods   []string // those that it calls on its arguments, if they have them
	Encoder   bool     // it sees only exported fields
}

// Last is the Target that means the last argument.
const Last = -1

// exact models single functions, even in packages that are followed.
var exact = []struct {
	behaviour Behaviour
	target    int
	pkg       string
	names     list
}{
	{Inert, 0, "sync", words(`Mutex.Lock Mutex.Unlock RWMutex.Lock RWMutex.Unlock RWMutex.RLock RWMutex.RUnlock
		Locker.Lock Locker.Unlock WaitGroup.Add WaitGroup.Done WaitGroup.Wait Pool.Put`)},
	{Observe, 0, "fmt", words(`Print Printf Println`)},
	{Observe, 0, Service, words(`Cluster.Log View.Log`)},
	{Emit, 0, Service, words(`Cluster.Publish Cluster.NextID Session.Send Session.Subscribe Session.Unsubscribe
		Session.SetTimeout Session.Close`)},
	{Emit, 0, timers, words(`Scheduler.Schedule Scheduler.Reschedule Scheduler.Cancel`)},
	{Wrap, 0, Service, words(`Cluster.Rand`)},
	{View, 1, framework + "/codec", words(`Verifier.Read`)},
	{View, 0, "bytes", words(`Trim TrimSpace TrimLeft TrimRight TrimPrefix TrimSuffix TrimFunc TrimLeftFunc TrimRightFunc
		Cut CutLast CutPrefix CutSuffix Split SplitN SplitAfter SplitAfterN SplitSeq Fields FieldsFunc FieldsSeq Lines
		NewReader NewBuffer Buffer.Bytes`)},
	{Take, 0, "bytes", words(`Buffer.Next`)},
	{Put, 0, "net/url", words(`Values.Set`)},
	{Put, 0, "net/http", words(`Header.Set`)},
	{View, 1, "regexp", words(`Regexp.Find Regexp.FindAll Regexp.FindSubmatch Regexp.FindAllSubmatch`)},
	{View, 0, "github.com/google/flatbuffers/go", words(`Table.ByteVector Table.String`)},
	{Mutate, 1, "github.com/google/flatbuffers/go", words(`Table.Union`)},
	{Mutate, 0, "fmt", words(`Fprint Fprintf Fprintln`)},
	{Mutate, 0, "io", words(`WriteString Copy CopyN`)},
	{Mutate, 0, "encoding/binary", words(`Write PutUvarint PutVarint Encode`)},
	{Mutate, 0, "encoding/hex", words(`Encode Decode`)},
	{Mutate, 1, "encoding/base64", words(`Encoding.Encode Encoding.Decode`)},
	{Mutate, 0, "crypto/rand", words(`Read`)},
	{Mutate, 0, "math/rand", words(`Read`)},
	{Mutate, 0, "runtime", words(`ReadMemStats Stack Callers`)},
	{Mutate, 0, "slices", words(`Reverse`)},
	{Mutate, 1, "text/template", words(`Template.Execute Template.ExecuteTemplate`)},
	{Mutate, 1, "html/template", words(`Template.Execute Template.ExecuteTemplate`)},
	{Mutate, 0, jsonV2, jsonWriters},
	{Decode, 1, jsonV2, jsonDecoders},
	{Decode, 1, "io", words(`ReadFull ReadAtLeast`)},
	{Decode, Last, "encoding/binary", words(`Read Decode`)},
	{Decode, Last, "fmt", words(`Sscan Sscanf Sscanln Fscan Fscanf Fscanln`)},
	{Clone, 0, "bytes", words(`Clone`)},
	{Clone, 0, "slices", words(`Clone`)},
	{Clone, 0, "maps", words(`Clone`)},
	{Sort, 0, "slices", words(`Sort SortFunc SortStableFunc`)},
	{Sort, 0, "sort", words(`Sort Stable Slice SliceStable Strings Ints Float64s StringSlice.Sort IntSlice.Sort`)},
	{View, 0, "sort", words(`Reverse`)},
	{Pure, 0, "slices", words(`Contains Min Max Equal Compare`)},
	{Memoize, 0, "sync", words(`OnceFunc OnceValue OnceValues`)},
}

var (
	mutators = words(`Set Write Add Put Push Pop Insert Remove Delete Store Swap CompareAnd Clear Init Grow Encode Flush
		ReplaceOr LoadOr LoadAnd Prepend Place Finish Start Create End Seed Unmarshal Read Next And Or`)
	readers      = words(`FinishedBytes Address EncodeToString EncodedLen`)
	stateless    = words(`time regexp reflect encoding/base64 encoding/base32 net net/netip context`)
	printMethods = words(`String Error Format`)
	saveMethods  = words(`MarshalJSON MarshalJSONTo MarshalText AppendText MarshalBinary GobEncode`)
	loadMethods  = words(`UnmarshalJSON UnmarshalJSONFrom UnmarshalText UnmarshalBinary GobDecode`)
)

// Exact returns the model of a function that the tables name.
func Exact(s ir.Symbol) (Model, bool) {
	for _, entry := range exact {
		if entry.pkg == s.Pkg && entry.names.has(s.Name) {
			return complete(s, entry.behaviour, entry.target), true
		}
	}
	return Model{}, false
}

// Guess returns the model that a function's package and name imply.
func Guess(s ir.Symbol) Model {
	behaviour, target := guessBehaviour(s)
	return complete(s, behaviour, target)
}

func complete(s ir.Symbol, behaviour Behaviour, target int) Model {
	m := Model{Behaviour: behaviour, Target: target, Hazard: callHazard(s), Encoder: encoders.covers(s.Pkg)}
	switch {
	case m.Encoder && behaviour == Decode:
		m.Methods = loadMethods
	case m.Encoder:
		m.Methods = saveMethods
	case behaviour == Sort:
		m.Methods = []string{"Less"}
	case Prints(s):
		m.Methods = printMethods
	}
	return m
}

func guessBehaviour(s ir.Symbol) (behaviour Behaviour, target int) {
	name, isMethod := s.Base(), strings.Contains(s.Name, ".")
	switch {
	case observability.covers(s.Pkg):
		return Observe, 0
	case isContainer(s) && isMethod && (mutators.begins(name) && name != "Next" || name == "Load" && containers.covers(s.Pkg)):
		return Put, 0
	case isContainer(s) && isMethod:
		return Get, 0
	case encoders.covers(s.Pkg) && (strings.HasSuffix(name, "Unmarshal") || name == "Decode"), isMethod && name == "Read":
		return Decode, Last
	case words(`NewEncoder NewDecoder NewWriter NewReader NewScanner`).begins(name) && s.Pkg != "strings":
		return Wrap, 0
	case strings.HasPrefix(name, "Append") && isMethod:
		return Extend, 1
	case strings.HasPrefix(name, "Append"):
		return Extend, 0
	case s.Pkg == "encoding/binary" && strings.HasPrefix(name, "Put"):
		return Mutate, 1
	case s.Pkg == "sync/atomic" && mutators.begins(name):
		return Mutate, 0
	case isMethod && !stateless.has(s.Pkg):
		return guessMethod(s), 0
	}
	return Pure, 0
}

var numberReaders = words(`Cmp Sign Is String Text Bit Bytes Int64 Uint64 Float Format Marshal GobEncode Num Denom
	FillBytes Prec ProbablyPrime Trailing Eq Lt Gt Clone`)

func guessMethod(s ir.Symbol) Behaviour {
	switch name := s.Base(); {
	case s.Pkg == "github.com/shopspring/decimal" && !strings.HasPrefix(name, "Unmarshal"):
		return Pure
	case name == "Reset" || name == "Truncate":
		return Reset
	case generators.has(s.Pkg) && name != "MarshalBinary", numbers.covers(s.Pkg) && !numberReaders.begins(name),
		mutators.begins(name) && !readers.has(name) && s.Name != "Values.Encode":
		return Mutate
	}
	return Pure
}

func isContainer(s ir.Symbol) bool {
	return containers.covers(s.Pkg) || s.Pkg == "sync" && strings.HasPrefix(s.Name, "Map.") ||
		s.Pkg == "sync/atomic" && words(`Value. Pointer.`).begins(s.Name)
}

// IsNumber reports whether s is arithmetic on an exact number type.
func IsNumber(s ir.Symbol) bool { return numbers.covers(s.Pkg) && !strings.HasPrefix(s.Name, "Float.") }

// Sums reports whether repeated calls of s give the same total in any order.
func Sums(s ir.Symbol) bool {
	return (IsNumber(s) || s.Pkg == "sync/atomic" || s.Pkg == "math/bits" || s.Pkg == "time") && words(`Add Sub`).begins(s.Base()) ||
		(IsNumber(s) || s.Pkg == "math") && words(`Max Min`).has(s.Base())
}

// Compares reports whether s orders its two arguments.
func Compares(s ir.Symbol) bool {
	return words(`Compare Cmp Less Before After GreaterThan`).begins(s.Base())
}

// Searches reports whether s finds a value's place in a sorted slice.
func Searches(s ir.Symbol) bool {
	return s.Pkg == "slices" && strings.HasPrefix(s.Name, "BinarySearch") || s.Pkg == "sort" && words(`Search Find`).begins(s.Name)
}

// Spells reports whether s turns different arguments into different text.
func Spells(s ir.Symbol) bool {
	return words(`fmt strconv encoding/hex path`).has(s.Pkg) && words(`Sprint Itoa Format Quote Encode Join`).begins(s.Name) ||
		words(`String RequireFromString NewFromString`).has(s.Base())
}

// Prints reports whether s formats its last argument as package fmt does.
func Prints(s ir.Symbol) bool {
	return s.Pkg == "fmt" && words(`Sprint Fprint Append Errorf`).begins(s.Name) || s == ir.Symbol{Pkg: Service, Name: "Errorf"}
}

// IgnoresOrder reports whether the result of s is the same for any order of a slice.
func IgnoresOrder(s ir.Symbol) bool {
	return s.Pkg == "slices" && words(`Contains Min Max`).has(s.Name)
}

// IsUnique reports whether s returns a different value at each call, or for each session or timer.
func IsUnique(s ir.Symbol) bool {
	return s.Pkg == Service && words(`NextID Position`).has(s.Base()) || s.Pkg == timers && s.Base() == "Schedule"
}

// IsSessionID reports whether s returns a session's id. One session may own many
// entries, so that tells entries apart only in a map that has it for its key.
func IsSessionID(s ir.Symbol) bool { return s.Pkg == Service && s.Base() == "ID" }

// ListsMap reports whether s yields the entries of a map in no fixed order.
func ListsMap(s ir.Symbol) bool {
	return s.Pkg == "reflect" && words(`Value.MapKeys Value.MapRange Value.Seq Value.Seq2`).has(s.Name) ||
		s == ir.Symbol{Pkg: "sync", Name: "Map.Range"}
}
