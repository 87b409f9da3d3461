package wire_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/codec/wire"
)

// It starts from a real error, so it fails if a newer Go picks among other words.
func TestAnErrorOfJSONV2HasOneWordingWhicheverTheProcessPicked(t *testing.T) {
	picked := json.Unmarshal([]byte(`"five"`), new(int)).Error()
	other := strings.NewReplacer("cannot", "unable to", "unable to", "cannot").Replace(picked)
	for _, text := range []string{picked, other} {
		got := wire.DecodeError(wire.EncodeError(fmt.Errorf("bad request: %w", errors.New(text))))
		if want := "bad request: json: cannot unmarshal JSON string into Go int"; !strings.HasSuffix(got.Error(), want) || picked == other {
			t.Errorf("%q became %q", text, got)
		}
	}
}
