package catalog

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/service"
)

// A query holds up the service, so long answers come in pages.
const (
	pageBytes   = 256 << 10
	pageEntries = 500
)

// OnQuery implements [service.Querier].
func (cat *catalog) OnQuery(_ service.View, from service.Caller, q []byte) ([]byte, error) {
	if err := schema.Require(from.Principal(), schema.Read); err != nil {
		return nil, err
	}
	var query schema.Query
	switch err := json.Unmarshal(q, &query); {
	case err != nil:
		return nil, schema.Invalid("the query", "is malformed")
	case query.Lookup != "":
		return cat.appendList(nil, query.Lookup), nil
	case query.Latest != "":
		return schema.Change{Revision: cat.revision, Key: query.Latest, List: cat.appendList(nil, query.Latest)}.Bytes(), nil
	case query.Entries != "":
		entries := []schema.Entry{}
		cat.each(query.Entries, func(in instance) bool {
			entries = append(entries, in.Entry)
			return true
		})
		return schema.Encode(entries), nil
	case query.ListsAfter != nil:
		return cat.listsAfter(*query.ListsAfter), nil
	case query.ProbesAfter != nil:
		return schema.Encode(cat.probesAfter(*query.ProbesAfter)), nil
	case query.Summary != nil:
		return schema.Encode(cat.summarize(*query.Summary)), nil
	default:
		return nil, schema.Invalid("the query", "is unknown")
	}
}

func (cat *catalog) each(key schema.Key, visit func(instance) bool) {
	first := key.FirstSlot()
	cat.instances.Ascend(first, func(slot schema.Slot, in instance) bool {
		return strings.HasPrefix(string(slot), string(first)) && visit(in)
	})
}

func (cat *catalog) appendList(out []byte, key schema.Key) []byte {
	return cat.appendListUpTo(out, key, math.MaxInt)
}

// appendListUpTo adds no more instances once out has limit bytes.
func (cat *catalog) appendListUpTo(out []byte, key schema.Key, limit int) []byte {
	out = append(out, '[')
	cat.each(key, func(in instance) bool {
		if in.Health == schema.Passing {
			out = append(separate(out), in.Listing...)
		}
		return len(out) < limit
	})
	return append(out, ']')
}

// separate adds a comma, unless a list or an object has just begun.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}

func (cat *catalog) listsAfter(after schema.Key) []byte {
	out := []byte{'{'}
	cat.tallies.Ascend(after, func(key schema.Key, tally schema.Tally) bool {
		if key != after && tally.Passing > 0 {
			out = append(separate(out), schema.Encode(key)...)
			out = cat.appendList(append(out, ':'), key)
		}
		return len(out) < pageBytes
	})
	return append(out, '}')
}

func (cat *catalog) probesAfter(after schema.Slot) []schema.Entry {
	entries := []schema.Entry{}
	cat.instances.Ascend(after, func(slot schema.Slot, in instance) bool {
		if slot != after && in.Check.Probed() {
			entries = append(entries, in.Entry)
		}
		return len(entries) < pageEntries
	})
	return entries
}

func (cat *catalog) summarize(text string) schema.Summary {
	summary := schema.Summary{Services: []schema.Tally{}}
	cat.tallies.Scan(func(key schema.Key, tally schema.Tally) bool {
		if strings.Contains(string(key), text) {
			summary.Keys++
			summary.Instances += tally.Instances
			summary.Passing += tally.Passing
			if len(summary.Services) < pageEntries {
				summary.Services = append(summary.Services, tally)
			}
		}
		return true
	})
	return summary
}
