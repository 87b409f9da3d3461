package check

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/lockstep/lockstep/internal/admin"
)

// replicasEqual holds if every replica of a group ends with the same outputs and the same snapshot bytes.
func replicasEqual(h *History) error {
	if len(h.Verified) == 0 && len(h.Stuck) == 0 {
		return errors.New("the members were not compared")
	}
	if h.Table != nil {
		for group, verified := range h.Table.Verified {
			if err := agree(verified); err != nil {
				return fmt.Errorf("group %s: %w", group, err)
			}
		}
	}
	return agree(h.Verified)
}

func agree(verified []admin.Verification) error {
	for _, v := range verified {
		if first := verified[0]; v.Error != "" || v.Verified != first.Verified {
			return fmt.Errorf("member %d has %+v, and member %d has %+v", first.Member, first.Verified, v.Member, v.Verified)
		}
	}
	return nil
}

var (
	divergenceLine = regexp.MustCompile(`.*outputs.* differed from.*`)
	crashLine      = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE).*|.*(http: panic serving|the service panicked).*`)
	damageLine     = regexp.MustCompile(`.*files are damaged.*`)

	diskExit    = regexp.MustCompile(`input/output error|no space left on device`)
	damageExit  = regexp.MustCompile(`damaged`)
	removalExit = regexp.MustCompile(`has been removed from the cluster`)
)

// noDivergenceAlarm holds if no member ever doubted the service, which is sound.
func noDivergenceAlarm(h *History) error {
	for _, m := range h.Members {
		if line := divergenceLine.FindString(m.Log); line != "" {
			return fmt.Errorf("member %d: %s", m.ID, line)
		}
	}
	return nil
}

// noCrash holds if no member panicked, and none stopped or gave up its files
// except for what was done to it. A power cut is no excuse.
func noCrash(h *History) error {
	for _, m := range h.Members {
		if line := crashLine.FindString(m.Log); line != "" {
			return fmt.Errorf("member %d: %s", m.ID, line)
		}
		if line := damageLine.FindString(m.Log); line != "" && !m.Damaged {
			return fmt.Errorf("member %d, whose files nobody touched: %s", m.ID, line)
		}
		for _, reason := range m.Exits {
			excused := m.DiskFailed && diskExit.MatchString(reason) || m.Damaged && damageExit.MatchString(reason) || m.Removed && removalExit.MatchString(reason)
			if !excused {
				return fmt.Errorf("member %d stopped: %s", m.ID, reason)
			}
		}
	}
	return nil
}
