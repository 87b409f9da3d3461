package servicetest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

type notes struct {
	List []string
	Set  map[string]bool
	Last []byte

	lost  []string
	cache string `lockstep:"derived"`
}

type notebook = toy[notes]

func replying(reply func(c service.Cluster, msg []byte) any) notebook {
	return notebook{message: func(_ *notes, c service.Cluster, msg []byte) []byte { return fmt.Append(nil, reply(c, msg)) }}
}

func changing(change func(s *notes, msg []byte)) notebook {
	return notebook{
		make:    func(s *notes) { s.Set = map[string]bool{} },
		message: func(s *notes, _ service.Cluster, msg []byte) []byte { change(s, msg); return nil },
	}
}

func listing() notebook {
	return changing(func(s *notes, msg []byte) { s.List = append(s.List, string(msg)) })
}

func TestEveryUnitOfTheWallClockIsCaught(t *testing.T) {
	for _, layout := range []string{"2006", "Jan", "02", "Mon", "PM", "04", "05", time.RFC3339Nano} {
		clock := replying(func(service.Cluster, []byte) any { return time.Now().UTC().Format(layout) })
		mustFail(t, clock.script("a"), "reads the wall clock")
	}
}

func TestChanceIsCaught(t *testing.T) {
	mustFail(t, replying(func(service.Cluster, []byte) any { return rand.Uint64() }).script("a"), "math/rand", "c.Rand()")
}

func TestADrawThatNoOutputShowsIsCaught(t *testing.T) {
	y := replying(func(c service.Cluster, _ []byte) any {
		if time.Now().Year() > 2200 {
			c.NextID()
		}
		return "ok"
	})
	mustFail(t, y.script("a"), "c.NextID()", "reads the wall clock")
}

func TestMapOrderThatReachesOnlyStateIsCaughtAtItsMessage(t *testing.T) {
	y := changing(func(s *notes, msg []byte) {
		if s.Set[string(msg)] = true; len(s.Set) == 2 {
			s.List = slices.Collect(maps.Keys(s.Set))
		}
	})
	mustFail(t, y.script("a", "b", "c", "d"), ".state.List[0]", `session 1: "b"`, "range over a map")
}

func TestMapOrderInAQueryIsCaught(t *testing.T) {
	y := changing(func(s *notes, msg []byte) { s.Set[string(msg)] = true })
	y.query = func(s *notes, _ []byte) []byte { return fmt.Append(nil, slices.Collect(maps.Keys(s.Set))) }
	mustFail(t, y.script("a", "b", "?all"), `OnQuery: "?all"`, "[a b]", "[b a]", "range over a map")
}

func TestMapOrderInLoadingIsCaught(t *testing.T) {
	y := changing(func(s *notes, msg []byte) { s.Set[string(msg)], s.lost = true, append(s.lost, string(msg)) })
	y.loaded = func(s *notes) { s.lost = slices.Collect(maps.Keys(s.Set)) }
	mustFail(t, y.script("a", "b"), ".state.lost[0]", "not their order")
}

func TestStateOutsideTheServiceIsCaught(t *testing.T) {
	count, seen, shared := 0, map[string]bool{}, map[string]bool{}
	mustFail(t, replying(func(service.Cluster, []byte) any { count++; return count }).script("a"), "package variable")
	mustFail(t, replying(func(_ service.Cluster, msg []byte) any {
		defer func() { seen[string(msg)] = true }()
		return seen[string(msg)]
	}).script("a"), "state lives outside the service")

	y := changing(func(s *notes, msg []byte) { s.Set[string(msg)] = true })
	y.make = func(s *notes) { s.Set = shared }
	mustFail(t, y.script("a"), `.state.Set["a"]`, "instances share memory")
}

func TestAWriteToAnyInputIsCaught(t *testing.T) {
	y := notebook{
		message: func(_ *notes, c service.Cluster, msg []byte) []byte {
			if c.Timers().Schedule(c.Time(), msg); string(msg) == "msg" {
				msg[0] = 'M'
			}
			return nil
		},
		timer: func(_ *notes, _ service.Cluster, t timers.Timer) { t.Payload[0] = 'P' },
		query: func(_ *notes, q []byte) []byte { q[1] = 'Q'; return nil },
	}
	mustFail(t, y.script("msg"), "wrote to its input, in OnSessionMessage", `"Msg"`, "bytes.Clone")
	mustFail(t, y.script("payload"), "wrote to its input, in OnTimerEvent", `"Payload"`)
	mustFail(t, y.script("?query"), "wrote to its input, in OnQuery", `"?Query"`)
}

func TestAKeptMessageIsCaught(t *testing.T) {
	y := changing(func(s *notes, msg []byte) { s.Last = msg[1:] })
	mustFail(t, y.script("keep"), ".state.Last", `"eep"`, `"###"`, "keeps msg")
}

func TestAQueryThatChangesStateIsCaught(t *testing.T) {
	y := listing()
	y.query = func(s *notes, _ []byte) []byte { slices.Sort(s.List); return nil }
	mustFail(t, y.script("b", "a", "?sorted", "c"), ".state.List[0]", `after OnQuery: "?sorted"`, "OnQuery changes the state")
}

func TestASnapshotThatChangesStateIsCaught(t *testing.T) {
	y := listing()
	y.saving = func(s *notes) { slices.Sort(s.List) }
	mustFail(t, y.script("b", "a"), ".state.List[0]", "taking a snapshot changes the state")
}

func TestASnapshotThatFailsOrPanicsIsCaught(t *testing.T) {
	mustFail(t, script(testservice.New, "snapshots fail"), "cannot take a snapshot", "OnTakeSnapshot: as asked")
	mustFail(t, script(testservice.New, "snapshots panic"), "cannot take a snapshot", "(*Script).OnTakeSnapshot")
}

func TestAWrongDerivedTagIsCaughtByAnOutput(t *testing.T) {
	y := notebook{message: func(s *notes, _ service.Cluster, msg []byte) []byte {
		s.cache += string(msg)
		return []byte(s.cache)
	}}
	mustFail(t, y.script("a", "b"), `"ab"`, `restored replica: reply to session 1: "b"`, "the snapshot leaves out")
}

func TestLostSlicesAreNotTakenForScratch(t *testing.T) {
	for name, change := range map[string]func(*notes, []byte){
		"appended to": func(s *notes, msg []byte) { s.lost = append(s.lost, string(msg)) },
		"replaced":    func(s *notes, msg []byte) { s.lost = []string{string(msg)} },
		"filtered in place": func(s *notes, msg []byte) {
			s.lost = append(slices.DeleteFunc(s.lost, func(note string) bool { return note == "" }), string(msg))
		},
	} {
		t.Run(name, func(t *testing.T) {
			mustFail(t, changing(change).script("a"), ".state.lost", "the snapshot leaves out")
		})
	}
}

// shallowFreezer copies its struct, and not the map in it.
type shallowFreezer struct{ *notebook }

func (f shallowFreezer) Freeze() func(*snapshot.Writer) error {
	frozen := f.state
	return func(w *snapshot.Writer) error { return json.NewEncoder(w).Encode(frozen) }
}

func TestAFreezeThatSeesLaterChangesIsCaught(t *testing.T) {
	y := changing(func(s *notes, msg []byte) { s.Set[string(msg)] = true })
	newService := func() service.ClusteredService { return shallowFreezer{y.new().(*notebook)} }
	mustFail(t, script(newService, "a"), `.state.Set["a"]`, "Freeze returns sees later changes")
}

func TestAPanicInAQueryOrATimerFailsTheTest(t *testing.T) {
	mustFail(t, func(t testing.TB) { _, _ = servicetest.New(t, testservice.New).Query([]byte("panic")) },
		`a panic in OnQuery: "panic"`, "(*Script).OnQuery")
	mustFail(t, script(testservice.New, "timer 0s panic"), "a panic in OnTimerEvent", "(*Script).OnTimerEvent")
}

func TestAPanicOnlyAfterARestoreIsCaught(t *testing.T) {
	y := changing(func(s *notes, msg []byte) { s.Set[string(msg)] = true })
	y.loaded = func(s *notes) { s.Set = nil }
	mustFail(t, y.script("a"), "a restored replica", "assignment to entry in nil map", "OnLoadSnapshot")
}

func TestLongOutputsAreShownWhereTheyPart(t *testing.T) {
	y := replying(func(service.Cluster, []byte) any { return strings.Repeat("x", 2000) + time.Now().Format("2006") })
	mustFail(t, y.script("a"), "from byte 19", `x2000"`)
}

func TestAFaultLateInALongTestIsCaught(t *testing.T) {
	y := changing(func(s *notes, msg []byte) {
		if s.List = append(s.List, string(msg)); len(s.List) == 2000 {
			s.lost = []string{"late"}
		}
	})
	mustFail(t, y.script(slices.Repeat([]string{"a"}, 2001)...), ".state.lost", "steps that end with", "the snapshot leaves out")
}

func TestRerunsFindsMapOrderLateInALongTest(t *testing.T) {
	y := replying(func(_ service.Cluster, msg []byte) any {
		return slices.Collect(maps.Keys(map[byte]bool{msg[0]: true, 'a': true}))
	})
	mustFail(t, func(t testing.TB) {
		s := servicetest.New(t, y.new, servicetest.Reruns(160)).Open()
		for _, msg := range append(bytes.Repeat([]byte("a"), 300), 'b') {
			call(t, s, string(msg))
		}
	}, `session 1: "b"`)
}

func TestATestInsideABubbleIsToldWhatIsNotChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(t, sale(sound))
		equal(t, r.failure, "")
		equal(t, strings.Contains(r.log, "cannot look for uses of the wall clock"), true)
		mustFail(t, sale(notifiesInMapOrder), "range over a map")
	})
}
