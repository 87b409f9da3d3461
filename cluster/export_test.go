package cluster

import "time"

// SetClock gives a member a clock of the test's.
func (c *Config) SetClock(clock func() time.Time) { c.clock = clock }
