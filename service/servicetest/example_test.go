package servicetest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

func Example() {
	t := new(testing.T) // in a test, the test's own
	c := servicetest.New(t, auctionWith(sound))
	ada := c.OpenAs("ada")
	_, results, _ := ada.Watch("results", []byte("10"))
	c.NewLeader()
	c.Advance(time.Hour)
	fmt.Printf("%q\n", results.Take())
	// Output: ["ada won: true" "bob won: false"]
}

func ExampleSurvivePanics() {
	t := new(testing.T)
	c := servicetest.New(t, auctionWith(panicsInMidBid), servicetest.SurvivePanics())
	_, err := c.OpenAs("ada").Call([]byte("13"))
	fmt.Println(service.CodeOf(err), c.Service().(*auction).Balances["ada"])
	// Output: PANIC 100
}

func ExampleBeside() {
	t := new(testing.T)
	c := servicetest.New(t, till{}.new, servicetest.Beside(newOldTill))
	s := c.Open()
	before, _ := s.Call([]byte("buy"))
	c.Upgrade(2)
	after, _ := s.Call([]byte("buy"))
	fmt.Println(string(before), string(after))
	// Output: 10 21
}

func ExampleCluster_Run() {
	t := new(testing.T)
	c := servicetest.New(t, auctionWith(sound))
	c.Run(servicetest.Workload{
		Acts:       100,
		Principals: []string{"ada", "bob"},
		Act:        func(r *rand.Rand, s *servicetest.Session) { _, _ = s.Call(fmt.Append(nil, r.IntN(funds))) },
		Invariant:  func() error { return conserved(c) },
	})
	fmt.Println(t.Failed())
	// Output: false
}
