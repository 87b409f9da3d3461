package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/bench/rig"
)

// A node profiles itself while a switch file lies beside its directory. It looks
// when it starts and at each signal, so a restart is profiled from its beginning.
// When the switch goes, it leaves the profile beside its directory.
const (
	switchFile    = "profiling"
	switchSignal  = syscall.SIGUSR1
	profileSuffix = ".pprof"
)

// Profile names a set of CPU profiles: NAME-client.pprof, NAME-leader.pprof,
// NAME-follower1.pprof and NAME-follower2.pprof. With no Dir there are none.
type Profile struct{ Dir, Name string }

func (p Profile) write(process string, profile []byte) error {
	return os.WriteFile(filepath.Join(p.Dir, p.Name+"-"+process+profileSuffix), profile, 0o644)
}

// Measure calls run, and profiles the client and the members meanwhile.
// All the members must be running when run returns.
func (t *Target) Measure(run func() error) error {
	if t.Profile.Dir == "" {
		return run()
	}
	var own bytes.Buffer
	on := filepath.Join(t.Root, switchFile)
	if err := errors.Join(os.MkdirAll(t.Profile.Dir, 0o755), os.WriteFile(on, nil, 0o600), pprof.StartCPUProfile(&own)); err != nil {
		return err
	}
	t.Signal(switchSignal, t.IDs()...)
	err := errors.Join(run(), os.Remove(on))
	t.Signal(switchSignal, t.IDs()...)
	pprof.StopCPUProfile()
	if err != nil {
		return err
	}
	return errors.Join(t.Profile.write("client", own.Bytes()), t.collectProfiles())
}

func (t *Target) collectProfiles() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for i, process := range []string{"leader", "follower1", "follower2"} {
		id := (t.Leader()-1+i)%rig.Members + 1
		path := t.Dir(id) + profileSuffix
		if err := rig.Poll(ctx, func() (bool, error) { return exists(path), nil }); err != nil {
			return fmt.Errorf("node %d wrote no profile: %w", id, err)
		}
		profile, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := errors.Join(t.Profile.write(process, profile), os.Remove(path)); err != nil {
			return err
		}
	}
	return nil
}

// serveProfiles is the node's half of Measure.
func serveProfiles() {
	dir := os.Args[slices.Index(os.Args, "--dir")+1]
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, switchSignal)
	awaitSwitch := func(on bool) {
		for exists(filepath.Join(filepath.Dir(dir), switchFile)) != on {
			<-signals
		}
	}
	go func() {
		for {
			var profile bytes.Buffer
			awaitSwitch(true)
			err := pprof.StartCPUProfile(&profile)
			awaitSwitch(false)
			pprof.StopCPUProfile()
			partial := dir + ".partial"
			if err := errors.Join(err, os.WriteFile(partial, profile.Bytes(), 0o600), os.Rename(partial, dir+profileSuffix)); err != nil {
				fmt.Fprintln(os.Stderr, "profiling:", err)
			}
		}
	}()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
