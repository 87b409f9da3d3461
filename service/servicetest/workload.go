package servicetest

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"time"
)

// seedVariable overrides the seed of every [Workload].
const seedVariable = "SERVICETEST_SEED"

// Workload is a random test. See [Cluster.Run].
type Workload struct {
	// Act does something as the session, such as one call. It must draw only from r.
	Act func(r *rand.Rand, s *Session)
	// Invariant, if set, must hold after every act and every other event.
	Invariant func() error
	// Acts is the number of acts. The default is 1,000.
	Acts int
	// Principals has a name for each client. The default is three clients with none.
	Principals []string
	// MaxPause is the furthest that the clock moves between acts. The default is a minute.
	MaxPause time.Duration
	// Seed, if not 0, makes every run the same. SERVICETEST_SEED in the environment overrides it.
	Seed uint64
}

// Run performs the workload's acts. Between them, at random, time passes, leaders
// change, and sessions close or expire and are replaced. It logs its seed, which
// go test shows if the test fails.
func (c *Cluster) Run(w Workload) {
	c.t.Helper()
	if w.Act == nil {
		c.t.Fatal("the workload has no Act")
	}
	seed := cmp.Or(w.Seed, rand.Uint64())
	if text := os.Getenv(seedVariable); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			c.t.Fatalf("%s is %q: give it the number that the failed test logged", seedVariable, text)
		}
	}
	c.t.Logf("to repeat this workload: %s=%d go test -run '^%s$'", seedVariable, seed, c.t.Name())

	if len(w.Principals) == 0 {
		w.Principals = make([]string, 3)
	}
	r, sessions := rand.New(rand.NewPCG(seed, seed)), make([]*Session, len(w.Principals))
	for act := range cmp.Or(w.Acts, 1000) {
		hold := func(after string) {
			if w.Invariant == nil {
				return
			}
			if err := w.Invariant(); err != nil {
				c.t.Helper()
				c.t.Fatalf("the invariant fails after %s, at act %d of seed %d: %v\nthe last step was %s", after, act+1, seed, err, c.replicas.lastCallback())
			}
		}
		client := r.IntN(len(sessions))
		if event := c.disturb(r, sessions[client], cmp.Or(w.MaxPause, time.Minute)); event != "" {
			hold(event)
		}
		if s := sessions[client]; s == nil || !s.isOpen() {
			sessions[client] = c.OpenAs(w.Principals[client])
			hold("a session opened")
		}
		w.Act(r, sessions[client])
		hold("an act")
	}
}

// disturb may make one event happen, and names it. s may be nil.
func (c *Cluster) disturb(r *rand.Rand, s *Session, maxPause time.Duration) string {
	c.t.Helper()
	switch chance := r.IntN(100); {
	case chance < 25:
		// Each of the top six orders of magnitude is as likely as the next.
		c.Advance(time.Duration(float64(maxPause) * math.Pow(1e-6, r.Float64())))
		return "time passed"
	case chance == 25:
		c.NewLeader()
		return "a change of leader"
	case chance == 26 && s != nil && s.isOpen():
		s.Close()
		return "a session closed"
	case chance == 27 && s != nil && s.isOpen():
		s.Expire()
		return "a session expired"
	default:
		return ""
	}
}

func (s *Session) isOpen() bool {
	state, known := s.cluster.replicas.live.machine.Session(s.id)
	if !known {
		return false
	}
	_, closed := state.Closed()
	return !closed
}
