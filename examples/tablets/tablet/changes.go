package tablet

import "github.com/tidwall/btree"

// maxChanges bounds what a stalled move can pile up. Past it the range takes no writes until the move ends.
const maxChanges = 1 << 20

// changes lists the keys that have been written during a move, each under the number of its latest change.
type changes struct {
	keys    btree.Map[uint64, string]
	numbers btree.Map[string, uint64]
}

func (c *changes) note(key string) { c.put(c.latest()+1, key) }

func (c *changes) put(number uint64, key string) {
	c.keys.Set(number, key)
	if earlier, had := c.numbers.Set(key, number); had {
		c.keys.Delete(earlier)
	}
}

func (c *changes) latest() uint64 {
	number, _, _ := c.keys.Max()
	return number
}

func (c *changes) full() bool { return c.keys.Len() >= maxChanges }
