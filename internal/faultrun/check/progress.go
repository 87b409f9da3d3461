package check

import (
	"fmt"
	"time"
)

// RecoveryBound is how soon after the last fault every client must have its
// answers, and every member be back in its role and caught up.
const RecoveryBound = 20 * time.Second

// progressResumes holds if nothing was stuck for longer than that.
func progressResumes(h *History) error {
	if len(h.Stuck) == 0 && h.Ended-h.Healed > RecoveryBound {
		return fmt.Errorf("recovery took %v", h.Ended-h.Healed)
	}
	return firstOf(h.Stuck)
}
