package strain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/bench/target"
)

const (
	overloadFactor = 10
	// heldShare of the sustainable rate must survive the overload.
	heldShare = 0.8
)

// Overload measures the rate of one session that sends all it can, and then runs ten such
// sessions, each for d. It fails unless the rate holds and the members' usage stays flat.
// The cluster slows senders, so the excess waits in them and is never on the wire.
func Overload(ctx context.Context, d time.Duration, out io.Writer) error {
	return withCrowd(ctx, target.EchoService, 2*(d+d/10), func(c *crowd) error {
		c.repeat(c.flood)
		sustainable, _, err := c.measure(d)
		if err != nil {
			return err
		}
		for range overloadFactor - 1 {
			c.repeat(c.flood)
		}
		rate, u, err := c.measure(d)
		if err != nil {
			return err
		}
		if err := c.finish(); err != nil {
			return err
		}
		fmt.Fprintf(out, "messages a second: %.0f sustained by one sender, %.0f offered by %d, %.0f applied (%.0f%%)\n",
			sustainable, overloadFactor*sustainable, overloadFactor, rate, 100*rate/sustainable)
		if rate < heldShare*sustainable {
			err = fmt.Errorf("throughput fell below %.0f%% of the sustainable rate", 100*heldShare)
		}
		return errors.Join(err, u.checkFlat(out))
	})
}
