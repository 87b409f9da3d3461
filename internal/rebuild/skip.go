package rebuild

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/catalog"
)

// SkipFlag is what an operator types to leave out a position of a group. An empty name is the default group's.
func SkipFlag(group string, position uint64) string {
	if group == "" || group == catalog.DefaultName {
		return fmt.Sprint("--skip ", position)
	}
	return fmt.Sprintf("--skip %s:%d", group, position)
}
