// Package member runs the members of a fault run: processes with a simulated disk
// and a clock that can be wrong, each restarted whenever it exits.
package member

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/cluster"
	tablets "github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
	"github.com/lockstep/lockstep/internal/faultrun/simdisk"
	"github.com/lockstep/lockstep/internal/inject"
)

const roleVariable = "FAULTRUN_MEMBER"

// Setup is the first line of a member's standard input. Each later one is an order.
type Setup struct {
	Node  cluster.Config
	Style ledger.Style
	// Tablets makes it a member of a tablet store, with no ledger.
	Tablets bool
	Seed    uint64
}

// Conditions are the faults that last.
type Conditions struct {
	Disk        simdisk.Conditions
	ClockOffset time.Duration
	// StallOnLeading stalls the disk for so long as soon as the member is elected.
	StallOnLeading time.Duration
}

// PowerCut says when the power goes: at a sync of a path that contains Path, after
// Spared others, or at the latest after Patience.
type PowerCut struct {
	Path     string
	Spared   int
	Patience time.Duration
}

type order struct {
	Conditions Conditions
	Stall      time.Duration
	PowerCut   *PowerCut
}

// Main runs a member and exits, if this process was started as one. A program
// that makes a [Member] calls it first.
func Main() {
	if os.Getenv(roleVariable) == "" {
		return
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, exitPrefix+strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
	os.Exit(0)
}

type process struct {
	disk       *simdisk.Disk
	conditions atomic.Pointer[Conditions]
	orders     *json.Decoder
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var setup Setup
	p := &process{orders: json.NewDecoder(os.Stdin)}
	if err := p.orders.Decode(&setup); err != nil {
		return err
	}
	trash := setup.Node.Dir + ".trash"
	if err := os.RemoveAll(trash); err != nil {
		return err
	}
	if err := os.Mkdir(trash, 0o700); err != nil {
		return err
	}
	p.disk = simdisk.New(setup.Seed, trash, report)
	p.obey()
	go func() {
		for {
			p.obey()
		}
	}()
	inject.Disk = reportingDisk{p.disk}
	inject.Clock = func() time.Time { return time.Now().Add(p.conditions.Load().ClockOffset).Round(0) }

	zerolog.TimeFieldFormat = TimeFormat
	setup.Node.Log = new(zerolog.New(os.Stderr).Level(zerolog.DebugLevel).Hook(p).With().Timestamp().Logger())
	newService, options := setup.Style.New, []cluster.Option(nil)
	if setup.Tablets {
		newService, options = tablets.NewService, tablets.Options()
	}
	node, err := cluster.Start(context.Background(), setup.Node, newService, options...)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-node.Done():
	}
	return node.Close()
}

// TimeFormat is that of the logs.
const TimeFormat = "15:04:05.000"

// report tells the runner of a fault's effect.
func report(effect string) { fmt.Println(effect) }

// reportingDisk shows that faults have left members far enough behind to need snapshots.
type reportingDisk struct{ *simdisk.Disk }

func (d reportingDisk) Rename(from, to string) error {
	if strings.HasSuffix(from, ".receiving") {
		report("snapshot received")
	}
	return d.Disk.Rename(from, to)
}

// obey carries out the next order. The process ends with its runner.
func (p *process) obey() {
	var o order
	if p.orders.Decode(&o) != nil {
		os.Exit(1)
	}
	p.conditions.Store(&o.Conditions)
	p.disk.Set(o.Conditions.Disk)
	if o.Stall > 0 {
		p.disk.Stall(o.Stall)
	}
	if cut := o.PowerCut; cut != nil {
		p.disk.CutPower(func(path string) bool { return strings.Contains(path, cut.Path) }, cut.Spared, cut.Patience, func() {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		})
	}
}

// Run implements [zerolog.Hook]. A leader says "leading" just before it proposes
// its epoch's marker, so a stall from then on makes Raft forward a stale one.
func (p *process) Run(_ *zerolog.Event, _ zerolog.Level, message string) {
	if stall := p.conditions.Load().StallOnLeading; stall > 0 && message == "leading" {
		p.disk.Stall(stall)
		report("stall of a new leader")
	}
}
