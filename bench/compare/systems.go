package compare

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/bench/aeron"
	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/plain"
	"github.com/lockstep/lockstep/bench/target"
)

// The system under test, and the peer that ratios refer to.
const (
	Lockstep = "lockstep"
	Baseline = "aeron-sync"
)

// System is Lockstep or a peer.
type System struct {
	name string
	java bool
	// tunesApart gives each goal a cluster of its own.
	tunesApart bool
	start      starter
}

// starter starts a cluster with a system's best settings for a goal.
type starter func(context.Context, *run, goal) (cluster, error)

func (s System) String() string { return s.name }

// Systems is all that can be compared.
var Systems = []System{
	{name: Lockstep, start: startLockstep},
	{name: Baseline, java: true, start: aeronStarter(true)},
	{name: "aeron-nosync", java: true, start: aeronStarter(false)},
	{name: "hashicorp-raft", start: plainStarter(plain.Hashicorp, throughput, plain.HashicorpPrompt, hashicorpWindow)},
	{name: "dragonboat-plain", tunesApart: true, start: plainStarter(plain.DragonboatTan, loneLatency, plain.DragonboatPebble, dragonboatWindow)},
}

// The most messages that each peer's client keeps in flight. --peer-window tries others.
const (
	aeronWindow      = 1 << 16
	hashicorpWindow  = 1 << 11
	dragonboatWindow = 1 << 14
)

// PeerWindows describes those limits.
var PeerWindows = fmt.Sprintf("%d for Aeron, %d for hashicorp-raft, %d for dragonboat-plain", aeronWindow, hashicorpWindow, dragonboatWindow)

// cluster is three running nodes and a client.
type cluster struct {
	driver
	nodes

	// profileAs names the next workload's profiles. It is nil for a peer.
	profileAs func(name string)
}

type driver interface {
	Flood(ctx context.Context, size int, period load.Period) (perSecond float64, err error)
	Lone(ctx context.Context, size int, period load.Period) (load.Latency, error)
	Paced(ctx context.Context, size, perSecond int, period load.Period) (load.Latency, error)
}

type nodes interface {
	CPUPercent(ctx context.Context, d time.Duration) (float64, error)
	PeakMiB() (float64, error)
	Explain(err error) error
	Close()
}

// startLockstep uses the defaults, whatever the goal.
func startLockstep(ctx context.Context, r *run, _ goal) (cluster, error) {
	t, err := target.Start(ctx, target.EchoService)
	if err != nil {
		return cluster{}, err
	}
	profileAs := func(name string) { t.Profile = target.Profile{Dir: r.ProfileDir, Name: name} }
	return cluster{driver: t.Driver(), nodes: t, profileAs: profileAs}, nil
}

func aeronStarter(synced bool) starter {
	return func(ctx context.Context, r *run, g goal) (cluster, error) {
		c, err := r.aeron.Start(ctx, aeron.Settings{
			Synced: synced, Bulk: g == throughput, Sleep: g == rest, Window: cmp.Or(r.PeerWindow, aeronWindow),
		})
		return cluster{driver: c, nodes: c}, err
	}
}

// plainStarter starts the usual library, or for one goal the special one.
func plainStarter(usual plain.Library, exception goal, special plain.Library, window int) starter {
	return func(ctx context.Context, r *run, g goal) (cluster, error) {
		library := usual
		if g == exception {
			library = special
		}
		c, err := plain.Start(ctx, library, cmp.Or(r.PeerWindow, window))
		if err != nil {
			return cluster{}, err
		}
		return cluster{driver: load.NewGenerator(c), nodes: c}, nil
	}
}
