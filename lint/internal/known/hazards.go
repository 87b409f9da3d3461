package known

import (
	"strings"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

// Hazard is a way in which replicas come to differ.
type Hazard struct {
	Category    string
	Consequence string // completes a sentence whose subject is the culprit
	Advice      string
	// Acts means that doing it in a callback is a fault, wherever the result goes.
	Acts bool
}

const viaLeaderTask = "do it in a leader task and send the result through the log"

// The hazards that a single call or instruction causes.
var (
	Clock       = &Hazard{"clock", "reads the node's own clock, which differs between replicas", "use c.Time(), passing it to helpers", false}
	Wait        = &Hazard{"clock", "runs on the node's own clock, so replicas act at different moments", "use c.Timers().Schedule", true}
	Random      = &Hazard{"random", "gives each replica different values", "use c.Rand() or c.NextID()", false}
	HashSeed    = &Hazard{"random", "hashes with a seed that differs in each process", "use a fixed hash, such as hash/fnv", false}
	ErrorText   = &Hazard{"random", "words its error differently in each process, and that text reaches state or output", "return the error as it is, or use a fixed text", false}
	Environment = &Hazard{"environment", "depends on the node's own settings, which may differ between replicas", "send settings through the log", false}
	IO          = &Hazard{"io", "reaches outside the service, where each replica and each replay gets its own outcome", viaLeaderTask, true}
	Runtime     = &Hazard{"runtime", "depends on the process or machine, which differs between replicas", "use a constant, or send the value through the log", false}
	Collector   = &Hazard{"runtime", "depends on when each replica collects garbage", "keep an ordinary pointer and drop it explicitly", true}
	Pool        = &Hazard{"runtime", "returns a used or a new object, as each replica's collector decides", "reset the object, or keep a scratch field", false}
	Concurrency = &Hazard{"concurrency", "depends on scheduling, which differs between replicas", "do the work in the callback, queue it in a slice, or move it to a leader task", true}
	Address     = &Hazard{"address", "exposes a memory address, which differs between replicas", "use an id from c.NextID(), or the value pointed to", false}
	Fusion      = &Hazard{"float", "is rounded once on arm64 and twice on amd64", "round the product with float64(x*y), or use integers", false}
	Math        = &Hazard{"float", "differs in its last bits between amd64 and arm64", "use integers, math/big or a table", false}
	Zone        = &Hazard{"zone", "uses the node's own time zone, which may differ between replicas", "call UTC() on the time first", false}
	ZoneData    = &Hazard{"zone", "depends on the node's own zone files, which may differ between replicas", "use numeric offsets, or embed the zone and use time.LoadLocationFromTZData", false}
)

// Builtin gives the hazard of each ir.Hazard instruction.
var Builtin = map[string]*Hazard{
	ir.Goroutine: Concurrency, ir.Channel: Concurrency, ir.Select: Concurrency, ir.Uintptr: Address, ir.Fusable: Fusion,
}

// named lists hazardous functions and variables. It overrides the rules for whole packages.
var named = []struct {
	hazard *Hazard
	pkg    string
	names  list
}{
	{Clock, "time", words(`Now Since Until`)},
	{Clock, "google.golang.org/protobuf/types/known/timestamppb", words(`Now`)},
	{Clock, "golang.org/x/time/rate", words(`Limiter.Allow Limiter.Reserve Limiter.Tokens Limiter.Wait Limiter.WaitN`)},
	{Clock, "github.com/dustin/go-humanize", words(`Time`)},
	{Wait, "time", words(`Sleep After AfterFunc Tick NewTimer NewTicker`)},
	{Wait, "context", words(`WithTimeout WithTimeoutCause WithDeadline WithDeadlineCause`)},
	{Random, "crypto/rand", words(`Read Text Reader`)},
	{Random, "crypto/ecdsa", words(`GenerateKey Sign SignASN1`)},
	{Random, "crypto/ed25519", words(`GenerateKey`)},
	{Random, "crypto/mldsa", words(`GenerateKey PrivateKey.Sign`)},
	{Random, "crypto/rsa", words(`GenerateKey EncryptPKCS1v15`)},
	{Random, "golang.org/x/crypto/bcrypt", words(`GenerateFromPassword`)},
	{HashSeed, "hash/maphash", words(`MakeSeed Hash.Sum64 Hash.Sum Hash.Seed`)},
	{Environment, "os", words(`Getenv LookupEnv Environ ExpandEnv Args Hostname Getwd Executable TempDir
		UserHomeDir UserCacheDir UserConfigDir`)},
	{Environment, "path/filepath", words(`Abs`)},
	{Runtime, "os", words(`Getpid Getppid Getuid Geteuid Getgid Getegid Getpagesize`)},
	{Runtime, "runtime", words(`NumCPU NumGoroutine NumCgoCall GOMAXPROCS GOROOT Version ReadMemStats Stack Caller Callers`)},
	{Runtime, "runtime/debug", words(`Stack ReadBuildInfo ReadGCStats`)},
	{Runtime, "runtime/metrics", words(`Read`)},
	{Collector, "runtime", words(`SetFinalizer AddCleanup`)},
	{Collector, "weak", words(`Pointer.Value`)},
	{IO, "path/filepath", words(`Glob Walk WalkDir EvalSymlinks`)},
	{IO, "fmt", words(`Scan Scanf Scanln`)},
	{IO, "crypto/tls", words(`Dial DialWithDialer Listen LoadX509KeyPair`)},
	{IO, "text/template", words(`ParseFiles ParseGlob`)},
	{IO, "html/template", words(`ParseFiles ParseGlob`)},
	{Concurrency, "sync", words(`WaitGroup.Go Cond.Wait Mutex.TryLock RWMutex.TryLock RWMutex.TryRLock`)},
	{Concurrency, "context", words(`AfterFunc`)},
	{Concurrency, "golang.org/x/sync/errgroup", words(`Group.Go Group.TryGo`)},
	{Address, "reflect", words(`Value.Pointer Value.UnsafeAddr`)},
	{Math, "math", words(`Exp Exp2 Expm1 Log Log2 Log10 Log1p Pow Cbrt Hypot Sin Cos Tan Sincos Asin Acos Atan Atan2
		Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Erfinv Erfcinv Gamma Lgamma J0 J1 Jn Y0 Y1 Yn`)},
	{Math, "math/cmplx", words(`Abs Exp Log Log10 Pow Sqrt Sin Cos Tan Phase Polar Rect`)},
}

// harmless lists what does no I/O in packages that otherwise do.
var harmless = map[string]list{
	"net": words(`Parse IP Split Join CIDR HardwareAddr`),
	"net/http": words(`StatusText Header. Canonical DetectContentType Parse Cookie. NewRequest ReadRequest
		ReadResponse Request.`),
	"os":        words(`Is Expand FileMode. File.Write`), // opening the file is the fault; standard output is a log
	"io/ioutil": words(`ReadAll NopCloser`),
	"syscall":   words(`Errno. Signal.`),

	"database/sql":                  words(`Null`),
	"google.golang.org/grpc/codes":  {""},
	"google.golang.org/grpc/status": {""},
	"net/mail":                      {""},
	"net/netip":                     {""},
	"net/textproto":                 {""},
	"net/url":                       {""},
}

var (
	generators      = words(`math/rand math/rand/v2 golang.org/x/exp/rand`)
	freshIdentifier = words(`New NewString NewRandom NewUUID NewV1 NewV4 NewV6 NewV7 Make Now GenerateUUID DefaultEntropy`)
)

// VariableHazard returns the hazard of reading a package variable, or nil.
func VariableHazard(s ir.Symbol) *Hazard {
	for _, entry := range named {
		if entry.pkg == s.Pkg && entry.names.has(s.Name) {
			return entry.hazard
		}
	}
	return nil
}

func callHazard(s ir.Symbol) *Hazard {
	if h := VariableHazard(s); h != nil {
		return h
	}
	switch {
	case generators.has(s.Pkg) && !strings.Contains(s.Name, ".") && !strings.HasPrefix(s.Name, "New"),
		identifiers.covers(s.Pkg) && freshIdentifier.has(s.Name):
		return Random
	case configuration.covers(s.Pkg):
		return Environment
	case outsideWorld.covers(s.Pkg) && !harmless[s.Pkg].begins(s.Name):
		return IO
	}
	return nil
}

var (
	localTimes = words(`Unix UnixMilli UnixMicro Time.Local Local`)
	zoneKept   = words(`Time.Add Time.AddDate Time.Truncate Time.Round Time.In Time.Location Date ParseInLocation`)
	zoneBlind  = words(`Time.Unix Time.UnixMilli Time.UnixMicro Time.UnixNano Time.UTC Time.Sub Time.Before Time.After
		Time.Equal Time.Compare Time.IsZero Time.Second Time.Nanosecond Time.Add Time.Truncate Time.Round Time.In
		Time.Location Time.Local Since Until`)
)

// IsLocalTime reports whether s yields a time or location in the node's own zone.
func IsLocalTime(s ir.Symbol) bool { return s.Pkg == "time" && localTimes.has(s.Name) }

// KeepsZone reports whether the result of s has the zone of an argument.
func KeepsZone(s ir.Symbol) bool { return s.Pkg == "time" && zoneKept.has(s.Name) }

// ShowsZone reports whether the result of s depends on the zone of a time that it is given.
func ShowsZone(s ir.Symbol) bool {
	return s.Pkg == "time" && !zoneBlind.has(s.Name) || s.Pkg == "fmt" || s.Pkg == Service || encoders.covers(s.Pkg)
}
