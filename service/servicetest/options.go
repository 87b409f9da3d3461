package servicetest

import "github.com/lockstep/lockstep/service"

// Option is an option of [New].
type Option func(*options)

type options struct {
	version       uint32
	binaries      []constructor
	survivePanics bool
	reruns        *int
}

type constructor = func() service.ClusteredService

// AtVersion founds the cluster at a service version other than the highest that
// all its binaries support. See [Cluster.Upgrade].
func AtVersion(version uint32) Option { return func(o *options) { o.version = version } }

// Beside adds a replica that runs another release of the service, as during a
// rolling upgrade. The two must give the same outputs, and load each other's
// snapshots. It leaves when the cluster is upgraded past its versions.
func Beside(newOther func() service.ClusteredService) Option {
	return func(o *options) { o.binaries = append(o.binaries, newOther) }
}

// SurvivePanics treats a panic as production does, where it would fail the test:
// the callback is undone, and its sender gets [service.CodePanic].
func SurvivePanics() Option { return func(o *options) { o.survivePanics = true } }

// Reruns runs the whole log n more times in search of map order: 0 suits a fuzz
// test, and 160 a long test that must not miss it. By default the start of the
// log is run 160 times, and later parts less often.
func Reruns(n int) Option { return func(o *options) { o.reruns = &n } }
