package wire

import (
	"fmt"

	"github.com/lockstep/lockstep/codec/wire/fb"
)

// Needed is how many replicas a wait is for, in a group with these voters, of which live are up.
// It fails if that many are not up.
func Needed(wait *fb.QueriesT, voters, live int) (int, error) {
	needed := int(wait.Replicas)
	switch wait.Wait {
	case fb.WaitAll:
		needed = voters
	case fb.WaitLive:
		needed = live
	}
	if needed > live {
		return needed, fmt.Errorf("it waits for %d replicas, and %d of the group's %d are up", needed, live, voters)
	}
	return needed, nil
}
