package tableload

import (
	"fmt"
	"maps"
	"strings"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/internal/faultrun/check"
)

// A few filler rows make a tablet split, and the other rows are small enough to merge.
const (
	SplitSize  = 2 << 10
	MergeSize  = 1 << 10
	fillerSize = 500
	// tabletsWhenFull is the fewest that hold half of the filler.
	tabletsWhenFull = 4
)

const (
	valueColumn = "value"
	padColumn   = "pad"

	// Each slot has an anchor and a filler, and some a busy key, so every tablet has a mix.
	slots      = 24
	busyStride = 3
)

// use is what a key is for.
type use string

const (
	anchor use = "anchor" // written once, so every scan must have it
	busy   use = "busy"   // fought over
	filler use = "filler" // large, and comes and goes
)

func keyOf(slot int, u use) string { return fmt.Sprintf("%02d-%s", slot, u) }

func allKeys() (keys []string) {
	for slot := range slots {
		if keys = append(keys, keyOf(slot, anchor)); slot%busyStride == 0 {
			keys = append(keys, keyOf(slot, busy))
		}
		keys = append(keys, keyOf(slot, filler))
	}
	return keys
}

func rowOf(key string, value check.Value) schema.Row {
	if value == check.Absent {
		return nil
	}
	row := schema.Row{valueColumn: schema.Int(int64(value))}
	if strings.HasSuffix(key, string(filler)) {
		row[padColumn] = schema.Text(strings.Repeat(".", fillerSize))
	}
	return row
}

// valueOf gives a row that no write made a value that none did.
func valueOf(key string, row schema.Row) check.Value {
	value := check.Value(row[valueColumn].Int())
	if !maps.Equal(row, rowOf(key, value)) || row != nil && value == check.Absent {
		return -1
	}
	return value
}
