package coordinator

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

func TestPlansFollowSizesThatCanBeTrusted(t *testing.T) {
	type sizes = map[schema.TabletID]protocol.Stats
	for name, c := range map[string]struct {
		bytes []int64
		spoil func(*schema.Table, sizes)
		want  string
	}{
		"the halves of a split stay apart": {bytes: []int64{51, 50}, want: "[] []"},
		"a large tablet splits":            {bytes: []int64{100, 101, 1}, want: "[1m] []"},
		"small ones merge in pairs":        {bytes: []int64{10, 10, 10, 40, 9}, want: "[] [1 4]"},
		"only a few move at a time":        {bytes: []int64{200, 200, 200, 200, 200}, want: "[0m 1m 2m 3m] []"},
		"merging can be off":               {[]int64{0, 0}, func(t *schema.Table, _ sizes) { t.MergeSize = 0 }, "[] []"},
		"an unknown size is not zero":      {[]int64{0, 0, 0}, func(_ *schema.Table, s sizes) { delete(s, 1) }, "[] []"},
		"a size of an old range is old":    {[]int64{200, 60}, func(_ *schema.Table, s sizes) { s[0] = protocol.Stats{Bytes: 200, Middle: "m"} }, "[] []"},
		"a single row cannot split":        {[]int64{200}, func(_ *schema.Table, s sizes) { s[0] = protocol.Stats{Bytes: 200} }, "[] []"},
		"a moving tablet is left alone":    {[]int64{200, 0, 0}, func(t *schema.Table, _ sizes) { t.Moves = []schema.Move{{Source: 0, Target: 1}} }, "[] []"},
	} {
		table, stats := &schema.Table{State: schema.Ready, SplitSize: 100, MergeSize: 50}, sizes{}
		for i, bytes := range c.bytes {
			tablet := schema.Tablet{ID: schema.TabletID(i)}
			if i > 0 {
				tablet.Start = schema.Key(fmt.Sprint(i))
			}
			if i < len(c.bytes)-1 {
				tablet.End = schema.Key(fmt.Sprint(i + 1))
			}
			table.Tablets = append(table.Tablets, tablet)
			stats[tablet.ID] = protocol.Stats{Range: tablet.Range, Bytes: bytes, Middle: schema.Key(fmt.Sprint(i, "m"))}
		}
		if c.spoil != nil {
			c.spoil(table, stats)
		}
		if got := plan(table, stats, true); fmt.Sprint(got.Splits, got.Merges) != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
