package faultrun

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/member"
)

// diary is what was done to a cluster, and when. It is safe for concurrent use.
type diary struct {
	mu     sync.Mutex
	lines  []byte
	struck map[string]int
}

func (d *diary) note(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = fmt.Appendf(d.lines, "%s %s\n", time.Now().Format(member.TimeFormat), fmt.Sprintf(format, args...))
}

// count is for a fault that has taken effect.
func (d *diary) count(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.struck[name]++
}

func (d *diary) counts() map[string]int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.struck)
}

func (d *diary) text() []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lines
}
