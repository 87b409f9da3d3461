// Package target runs Lockstep for a benchmark: three node processes with default
// settings, and a client that uses only the public API.
package target

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"syscall"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/service"
)

// Service is a service that a node process can be told to run.
type Service struct {
	Role string
	New  func() service.ClusteredService
	TLS  bool
	// Members is the size of its cluster, if not [rig.Members].
	Members int
}

// Main is the whole of a node process.
func (s Service) Main() {
	serveProfiles()
	cli.Main(s.New)
}

// Target is a fresh cluster, and a client of it. It is a [load.Subject].
type Target struct {
	*rig.Rig

	Client *client.Client
	// Profile says where Measure writes.
	Profile Profile
}

// Start founds a cluster, and waits until it has a leader.
func Start(ctx context.Context, s Service) (*Target, error) {
	r, err := rig.NewOf(cmp.Or(s.Members, rig.Members), s.Role)
	if err != nil {
		return nil, err
	}
	t := &Target{Rig: r}
	if err := t.found(ctx, s); err != nil {
		defer r.Close()
		return nil, r.Explain(err)
	}
	return t, nil
}

func (t *Target) found(ctx context.Context, s Service) (err error) {
	var ofMembers, ofClient string
	if s.TLS {
		if ofMembers, ofClient, err = issueCertificates(t.Root); err != nil {
			return err
		}
		t.Cluster = testcluster.New(s.Role, t.Root, len(t.Addresses), "--tls", ofMembers)
	}
	if err = t.Start(t.IDs()...); err == nil {
		t.Client, err = client.Dial(ctx, t.Addresses, client.WithTLS(ofClient))
	}
	return err
}

// With runs a function on a cluster of its own.
func With(ctx context.Context, s Service, run func(*Target) error) error {
	t, err := Start(ctx, s)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.Explain(run(t))
}

// Close ends the client and the members, and removes their files.
func (t *Target) Close() {
	_ = t.Client.Close() // its results have all been checked, or the run has failed
	t.Rig.Close()
}

// RestartFromSnapshots stops all members in good order, at which each takes a
// snapshot, and starts them again. It waits until every replica is back at count.
func (t *Target) RestartFromSnapshots(ctx context.Context, count uint64) error {
	if err := t.AwaitReplicas(ctx, count); err != nil {
		return err
	}
	t.Signal(syscall.SIGTERM, t.IDs()...)
	for _, id := range t.IDs() {
		select {
		case <-t.Exited(id):
		case <-ctx.Done():
			return fmt.Errorf("waiting for node %d to stop: %w", id, ctx.Err())
		}
	}
	if err := t.Start(t.IDs()...); err != nil {
		return err
	}
	return t.AwaitReplicas(ctx, count)
}

// In returns the same cluster, seen through the client's session with a group. It needs no closing.
func (t *Target) In(ctx context.Context, group string) (*Target, error) {
	session, err := t.Client.Group(ctx, group)
	if err != nil {
		return nil, fmt.Errorf("opening a session with group %s: %w", group, err)
	}
	return &Target{Rig: t.Rig, Client: session}, nil
}

// Leader is the id of the member that the client last found leading.
func (t *Target) Leader() int { return slices.Index(t.Addresses, t.Client.Leader()) + 1 }

// Pipeline returns a pipeline with the default window.
func (t *Target) Pipeline(handle func([]byte, error)) load.Pipeline { return t.Client.Pipeline(handle) }

// Applied asks one replica for its [Echo] count.
func (t *Target) Applied(ctx context.Context, address string) (uint64, error) {
	answer, err := t.Client.Query(ctx, nil, client.StaleAt(address))
	if err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint64(answer), nil
}

// AwaitReplicas waits until every replica's [Echo] count is exactly count.
func (t *Target) AwaitReplicas(ctx context.Context, count uint64) error {
	return t.AwaitApplied(ctx, count, t.Applied)
}
