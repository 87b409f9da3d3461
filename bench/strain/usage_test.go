package strain

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestOnlyAFigureThatKeepsRisingIsNotFlat(t *testing.T) {
	for name, c := range map[string]struct {
		second func(sample int) reading
		want   string
	}{
		"a sawtooth": {func(i int) reading { return reading{values: [...]float64{100, 50, 20, float64(100 * (i % 5))}} }, "<nil>"},
		"a leak":     {func(i int) reading { return reading{values: [...]float64{100, float64(50 + i), 20, 0}} }, "node 2 is not flat in goroutines"},
		"a takeover": {func(i int) reading { return reading{[...]float64{float64(100 + i/50*200), 50, 20, 0}, i >= 50} }, "<nil>"},
		"a step":     {func(i int) reading { return reading{values: [...]float64{float64(100 + i/50*200), 50, 20, 0}} }, "node 2 is not flat in memory"},
	} {
		u := make(usage, 100)
		for i := range u {
			u[i][0], u[i][1] = reading{[...]float64{300, 50, 20, 0}, true}, c.second(i)
		}
		if err := u.checkFlat(io.Discard); !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
