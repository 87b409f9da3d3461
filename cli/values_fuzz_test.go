package cli

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/command"
)

// FuzzFlagValues gives its input to each kind of flag. What one accepts must mean the same when written plainly.
func FuzzFlagValues(f *testing.F) {
	for _, text := range []string{"1 = A:1, 2=[::1]:02", "a:1 b:2", "7,9", "7, A : 9", " 4MiB", "8 EiB", "warn", "30d"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if members, again := (command.Members{}), (command.Members{}); members.Set(text) == nil {
			for id, address := range members {
				_ = again.Set(fmt.Sprintf("%d=%s", id, address)) // a failure shows as a difference
			}
			if !maps.Equal(members, again) {
				t.Errorf("the members %v become %v", map[uint64]string(members), map[uint64]string(again))
			}
		}
		var addresses, sameAddresses command.Addresses
		if addresses.Set(text) == nil && (sameAddresses.Set(addresses.String()) != nil || !slices.Equal(addresses, sameAddresses)) {
			t.Errorf("the addresses %q become %q", addresses, sameAddresses)
		}
		var positions []uint64
		if skips := newSkipsValue(&positions); skips.Set(text) == nil {
			positions = append(positions, slices.Concat(slices.Collect(maps.Values(skips.byGroup))...)...)
			if slices.Contains(positions, 0) || len(positions) != len(command.SplitList(spacedColon.ReplaceAllString(text, ":"))) {
				t.Errorf("the positions are %d", positions)
			}
		}
		var size sizeValue
		if size.Set(text) == nil && size <= 0 {
			t.Errorf("the size is %d", size)
		}
		var duration command.Duration
		if duration.Set(text) == nil && duration <= 0 {
			t.Errorf("the duration is %d", duration)
		}
		var level, sameLevel levelValue
		if level.Set(text) == nil && (sameLevel.Set(level.String()) != nil || sameLevel != level) {
			t.Errorf("the level %d becomes %d", level, sameLevel)
		}
	})
}
