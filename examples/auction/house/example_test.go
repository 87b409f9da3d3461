package house_test

import (
	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/examples/auction/house"
)

// This is a whole program, with the commands node and dev.
func Example() {
	cli.Main(house.New)
}
