package faultrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

const (
	// glanceTimeout keeps a paused member from holding up the next fault.
	glanceTimeout = 100 * time.Millisecond
	pollInterval  = 40 * time.Millisecond
)

// view is what each member that answers says of itself.
type view map[*node]peers.Status

func (w *world) look(ctx context.Context, timeout time.Duration) view {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	v := view{}
	for _, n := range w.members() {
		asking.Go(func() {
			if status, err := w.statusOf(ctx, n); err == nil {
				mu.Lock()
				defer mu.Unlock()
				v[n] = status
			}
		})
	}
	asking.Wait()
	if roster := v.roster(); roster != nil {
		w.retireUnlisted(roster)
	}
	return v
}

func (w *world) statusOf(ctx context.Context, n *node) (status peers.Status, err error) {
	body, err := w.rpc.Send(ctx, http.MethodGet, n.direct, peers.StatusPath, nil)
	if err == nil {
		err = errors.Join(json.NewDecoder(body).Decode(&status), body.Close())
	}
	return status, err
}

// leader is the member that claims the highest term, or nil.
func (v view) leader() (leader *node) {
	for n, status := range v {
		if status.Leader == n.id && (leader == nil || status.Term > v[leader].Term) {
			leader = n
		}
	}
	return leader
}

// roster is the newest that any member has, or nil.
func (v view) roster() (newest *membership.Roster) {
	for _, status := range v {
		if status.Roster != nil && (newest == nil || status.Roster.Version > newest.Version) {
			newest = status.Roster
		}
	}
	return newest
}

// unsettled is nil if every listed member runs in its final role, on the directory that the roster names.
func (w *world) unsettled(v view) error {
	roster := v.roster()
	if roster == nil || v.leader() == nil {
		return errors.New("there is no leader")
	}
	for _, listed := range roster.Members {
		switch status := v[w.all()[listed.ID-1]]; {
		case !status.Running || status.Incarnation != listed.Incarnation:
			return fmt.Errorf("member %d is not running", listed.ID)
		case listed.Leaving || listed.Replaces != 0 || !listed.Voter && !listed.Standby:
			return fmt.Errorf("member %d is still %s", listed.ID, listed.Role())
		case status.Roster.Version != roster.Version || status.Applied == 0:
			return fmt.Errorf("member %d is behind", listed.ID)
		}
	}
	return nil
}

// poll returns nil once attempt does, or the last error that ctx did not cause.
func poll(ctx context.Context, attempt func() error) (err error) {
	for {
		last := attempt()
		if last == nil {
			return nil
		} else if ctx.Err() == nil || err == nil {
			err = last
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return err
		}
	}
}

func (w *world) awaitSettled(ctx context.Context) (v view, err error) {
	err = poll(ctx, func() error {
		v = w.look(ctx, time.Second)
		return w.unsettled(v)
	})
	return v, err
}

// compare returns each replica's hash of its state, in a group or, with no name, in the default one. v is settled.
func (w *world) compare(ctx context.Context, v view, group string) ([]admin.Verification, error) {
	verified, err := manage.With(admin.Verify, manage.GroupQuery, group).Call(ctx, w.rpc, v.leader().direct, rpc.None{})
	if err != nil {
		return nil, fmt.Errorf("the members cannot be compared: %w", err)
	}
	if i := slices.IndexFunc(verified, func(one admin.Verification) bool { return one.Error != "" }); i >= 0 {
		return nil, fmt.Errorf("member %d cannot be compared: %s", verified[i].Member, verified[i].Error)
	}
	return verified, nil
}

// describe keeps the status and the goroutines of each member of a cluster that is stuck.
func (w *world) describe() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	for n, status := range w.look(ctx, time.Second) {
		status.Commits = nil
		encoded, _ := json.Marshal(status) // it was JSON
		w.diary.note("member %d: %s", n.id, encoded)
		if body, err := w.rpc.Send(ctx, http.MethodGet, n.direct, "/debug/pprof/goroutine?debug=1", nil); err == nil {
			stacks, _ := io.ReadAll(body) // part is better than none
			_, _ = body.Close(), os.WriteFile(n.dir+".goroutines", stacks, 0o600)
		}
	}
}
