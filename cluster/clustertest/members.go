// Package clustertest runs real members on loopback, for integration tests and demos.
// To test a service's rules, package servicetest is faster and checks more.
//
// [Nodes] run in the caller's process. [Processes] can also be killed and frozen.
// Either way the members have the ids 1 to n, and keep their data in a temporary
// directory until Close, so one that is started again recovers from its own disk.
// An id that no member has is a panic, so that a test cannot pass by stopping nothing.
package clustertest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// FreeAddresses returns n loopback addresses, on consecutive ports that nothing listens on.
// Neither an outgoing connection nor another user of this package takes one while its
// server is down. It panics if it finds none.
func FreeAddresses(n int) []string { return testcluster.FreeAddresses(n) }

// addresses[i] is that of member i+1.
type addresses []string

// Addresses returns the members' addresses in order of id, for [client.Dial].
func (a addresses) Addresses() []string { return slices.Clone(a) }

// Address returns a member's HOST:PORT.
func (a addresses) Address(id uint64) string { return a[a.known(id)[0]-1] }

// Leader waits until a member leads the default group, or the one that the options name,
// and returns its id. It opens a session to find out, which the service sees.
func (a addresses) Leader(ctx context.Context, options ...client.DialOption) (uint64, error) {
	c, err := client.Dial(ctx, a, options...)
	if err != nil {
		return 0, err
	}
	defer func() { _ = c.Close() }() // or it expires
	for {
		if i := slices.Index(a, c.Leader()); i >= 0 {
			return uint64(i + 1), nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return 0, fmt.Errorf("no member leads: %w", context.Cause(ctx))
		}
	}
}

// known returns the ids as package testcluster takes them.
func (a addresses) known(ids ...uint64) (numbers []int) {
	for _, id := range ids {
		if id < 1 || id > uint64(len(a)) {
			panic(fmt.Sprintf("clustertest: there is no member %d: choose from 1 to %d", id, len(a)))
		}
		numbers = append(numbers, int(id))
	}
	return numbers
}
