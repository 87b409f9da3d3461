package wallclock

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockIsSetEvenDuringCleanupAndWithAGoroutineLeftBehind(t *testing.T) {
	t.Cleanup(func() {
		want, got := Earliest.AddDate(200, 0, 0), time.Time{}
		ran := At(want, func() {
			got = time.Now()
			go func() { select {} }()
		})
		if !ran || !got.Equal(want) {
			t.Fatal(ran, got)
		}
	})
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if value := recover(); value != "mine" {
			t.Fatal(value)
		}
	}()
	At(Earliest, func() { panic("mine") })
}

func TestNothingRunsInsideABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if At(Earliest, func() { t.Error("it ran") }) {
			t.Fatal("it says that it ran")
		}
	})
}
