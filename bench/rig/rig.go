// Package rig runs three node processes in a temporary directory, and reads what
// they cost.
package rig

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/testcluster"
)

// Members is the size of a cluster, unless a benchmark needs another.
const Members = 3

// Rig is a cluster's processes and their files.
type Rig struct {
	*testcluster.Cluster

	// Root holds the members' directories, and is removed by Close.
	Root string
}

// New returns a rig with no member running. See [testcluster.New].
func New(role string, flags ...string) (*Rig, error) { return NewOf(Members, role, flags...) }

// NewOf is [New] with a number of members.
func NewOf(members int, role string, flags ...string) (*Rig, error) {
	root, err := os.MkdirTemp("", "lockstep-bench-")
	if err != nil {
		return nil, err
	}
	return &Rig{Cluster: testcluster.New(role, root, members, flags...), Root: root}, nil
}

// Close kills the members and removes their files.
func (r *Rig) Close() {
	r.Cluster.Close()
	_ = os.RemoveAll(r.Root)
}

// Explain adds the last lines that each member printed to a failure.
func (r *Rig) Explain(err error) error {
	const shown = 8
	if err == nil {
		return nil
	}
	var tails strings.Builder
	for _, id := range r.IDs() {
		lines := strings.FieldsFunc(r.Output(id), func(c rune) bool { return c == '\n' })
		for _, line := range lines[max(0, len(lines)-shown):] {
			fmt.Fprintf(&tails, "\n  node %d: %s", id, line)
		}
	}
	return fmt.Errorf("%w%s", err, &tails)
}

// RequireRunning fails if one of these members has exited.
func (r *Rig) RequireRunning(ids ...int) error {
	for _, id := range ids {
		select {
		case <-r.Exited(id):
			return fmt.Errorf("node %d has exited", id)
		default:
		}
	}
	return nil
}

// AwaitApplied waits until every member says that it has applied exactly count.
func (r *Rig) AwaitApplied(ctx context.Context, count uint64, ask func(ctx context.Context, address string) (uint64, error)) error {
	for _, address := range r.Addresses {
		var applied uint64
		err := Poll(ctx, func() (_ bool, err error) {
			applied, err = ask(ctx, address)
			return applied >= count, err
		})
		if err != nil {
			return fmt.Errorf("waiting for %s to apply %d messages: %w", address, count, err)
		}
		if applied > count {
			return fmt.Errorf("%s applied %d messages, but %d were sent", address, applied, count)
		}
	}
	return nil
}

// Poll asks every millisecond, until the answer is yes or an error.
func Poll(ctx context.Context, ask func() (bool, error)) error {
	return PollEvery(ctx, time.Millisecond, ask)
}

// PollEvery is [Poll] with a pause of its own, for a question that is costly to answer.
func PollEvery(ctx context.Context, pause time.Duration, ask func() (bool, error)) error {
	for {
		if yes, err := ask(); yes || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
