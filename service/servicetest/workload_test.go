package servicetest_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

func TestAFailedWorkloadIsRepeatedFromTheSeedThatItLogs(t *testing.T) {
	test := func(t testing.TB) {
		c := servicetest.New(t, testservice.New, servicetest.Reruns(0))
		c.Run(servicetest.Workload{
			Act: func(r *rand.Rand, s *servicetest.Session) { call(t, s, fmt.Sprint("add ", 1+r.IntN(1000))) },
			Invariant: func() error {
				if total := c.Service().(*testservice.Script).Total; total >= 1000 {
					return fmt.Errorf("the total is %d", total)
				}
				return nil
			},
		})
	}
	t.Setenv("SERVICETEST_SEED", "")
	first := record(t, test)
	seed := regexp.MustCompile(`SERVICETEST_SEED=(\d+) go test`).FindStringSubmatch(first.log)[1]
	t.Setenv("SERVICETEST_SEED", seed)
	message, _, _ := strings.Cut(first.failure, "reached from")
	mustFail(t, test, message, "the invariant fails after an act", "of seed "+seed, "the total is", `"add `)

	t.Setenv("SERVICETEST_SEED", "twelve")
	mustFail(t, test, `SERVICETEST_SEED is "twelve"`)
}

func TestAWorkloadMovesTimeAndChangesLeadersAndSessions(t *testing.T) {
	c := servicetest.New(t, testservice.New, servicetest.Reruns(0))
	start := c.Now()
	c.Run(servicetest.Workload{Seed: 1, Acts: 500, Act: func(_ *rand.Rand, s *servicetest.Session) { call(t, s, "add 1") }})
	got := c.Service().(*testservice.Script)
	equal(t, got.Total, 500)
	equal(t, c.Now().After(start), true)
	for _, event := range []service.CloseReason{"leader 2", service.ClosedByClient, service.ClosedByTimeout} {
		equal(t, strings.Contains(strings.Join(got.Trace, "\n"), string(event)), true)
	}
}
