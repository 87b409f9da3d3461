package admin

import (
	"fmt"
	"slices"
	"testing"
)

func TestAlarmsThatDifferOnlyInTheirGroupBecomeOne(t *testing.T) {
	alarms := []string{"group z: it hangs", "the disk is nearly full"}
	for i := range 200 {
		alarms = append(alarms, fmt.Sprintf("group g%03d: run 'lockstep resume --group g%03[1]d'", i))
	}
	want := []string{"the disk is nearly full", "group z: it hangs", "each of the groups g000, g001, g002 and 197 more: run 'lockstep resume --group NAME'"}
	if got := FoldAlarms(alarms); !slices.Equal(got, want) {
		t.Errorf("folded to %q", got)
	}
	if got := AlarmsFor("z", alarms); !slices.Equal(got, alarms[:2]) {
		t.Errorf("one group has %q", got)
	}
}
