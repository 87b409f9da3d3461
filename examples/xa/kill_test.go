package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

const defaultTransfers = 600

var transfers = flag.Int64("transfers", defaultTransfers, "how many transfers must commit under kills")

var (
	victims = []string{"caller", "callee", "leader", "postgres", "mariadb"}
	steps   = []xa.Step{xa.Begun, xa.Enlisted, xa.Prepared, xa.Voted, xa.Decided, xa.PartFinished, xa.Finished}
)

func TestAKillAtEveryStepLeavesTheDatabasesAgreeing(t *testing.T) {
	b := setUp(t).openBanks()
	for _, victim := range append(victims, strings.Join(victims, "+")) {
		t.Run(victim, func(t *testing.T) {
			outer := b.T
			defer func() { b.T = outer }()
			b.T = t
			// A dead caller's transactions end by timing out. On a slow machine that can come before a step.
			timeout := time.Hour
			if strings.Contains(victim, "caller") {
				timeout = 2 * time.Second
			}
			for !b.killAtEveryStep(strings.Split(victim, "+"), timeout) {
				b.ok(b.ctx.Err())
				timeout = min(2*timeout, time.Hour)
			}
		})
	}
}

// killAtEveryStep holds a transfer at each step of each side, with the databases either way
// round, and so catches them all with one kill. It reports whether all reached their steps.
func (b *banks) killAtEveryStep(names []string, timeout time.Duration) bool {
	var held, ended atomic.Int64
	release := make(chan struct{})
	gate := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		held.Add(1)
		<-release
	}))
	defer gate.Close()

	var all []transfer
	var running sync.WaitGroup
	for _, side := range []string{"caller", "callee"} {
		for _, step := range steps {
			for range 2 {
				t := transfer{ID: newID(), Account: len(all), Amount: 7, Timeout: timeout, Pause: side, Step: step, Gate: gate.URL}
				all = append(all, t)
				running.Go(func() {
					if b.transfer(t) != committed {
						ended.Add(1)
					}
				})
			}
		}
	}
	err := sandbox.Until(b.ctx, func() error {
		if held.Load() < int64(len(all)) && ended.Load() == 0 {
			return errors.New("not every transfer has reached its step")
		}
		return nil
	})
	reached := err == nil && ended.Load() == 0
	var dead []*sandbox.Process
	for _, name := range names {
		dead = append(dead, b.victim(name))
	}
	for _, p := range dead {
		p.Kill()
	}
	close(release)
	for _, p := range slices.Backward(dead) { // a bank needs its databases to start
		b.ok(p.Start(b.ctx))
	}
	running.Wait()

	made := b.audit()
	for _, t := range all {
		// The caller votes last, so its vote is the decision.
		decided := slices.Index(steps, t.Step) >= slices.Index(steps, map[string]xa.Step{"caller": xa.Voted, "callee": xa.Decided}[t.Pause])
		switch made := made[fmt.Sprint(t.ID)]; {
		case !reached:
		case !made && timeout == time.Hour && (decided || names[0] == "leader"), made && !decided && names[0] == "caller":
			b.Errorf("with the %s at %q, the transfer's outcome was committed=%v", t.Pause, t.Step, made)
		}
	}
	return reached
}

func TestConcurrentTransfersKeepTheTotalUnderKills(t *testing.T) {
	const workers = 32
	b := setUp(t).openBanks()
	var done, attempts atomic.Int64
	var killing atomic.Bool
	killing.Store(true)
	var running sync.WaitGroup
	defer running.Wait()
	defer killing.Store(false)
	for range workers {
		running.Go(func() {
			for b.ctx.Err() == nil && (killing.Load() || done.Load() < *transfers && !t.Failed()) {
				attempts.Add(1)
				if b.transfer(transfer{ID: newID(), Account: rand.IntN(accounts), Amount: 1 + rand.IntN(100), Timeout: 2 * time.Second}) == committed {
					done.Add(1)
				} else {
					time.Sleep(50 * time.Millisecond) // so as not to starve the server that is starting
				}
			}
		})
	}
	kills := int64(len(victims)) * max(1, *transfers/1000)
	for kill := range kills {
		next := max(done.Load()+workers, (kill+1)**transfers/(kills+1))
		b.ok(sandbox.Until(b.ctx, func() error {
			if done.Load() < next {
				return fmt.Errorf("only %d transfers are done, after %d kills", done.Load(), kill)
			}
			return nil
		}))
		victim := b.victim(victims[kill%int64(len(victims))])
		victim.Kill()
		b.ok(victim.Start(b.ctx))
	}
	killing.Store(false)
	running.Wait()
	if made := b.audit(); int64(len(made)) < *transfers {
		t.Fatalf("only %d transfers were made", len(made))
	}
	t.Logf("%d of %d attempts committed, under %d kills", done.Load(), attempts.Load(), kills)
}
