package cluster

import (
	"cmp"
	"encoding/json"
	"sync"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/catalog"
)

// catalogChange is one caller's wait for a commit. member.changing guards done and err.
type catalogChange struct {
	apply func(*catalog.Catalog) (*catalog.Catalog, error)
	done  bool
	err   error
}

// catalogChanges are those that wait for the next commit.
type catalogChanges struct {
	mu      sync.Mutex
	waiting []*catalogChange
}

func (c *catalogChanges) add(change *catalogChange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, change)
}

func (c *catalogChanges) take() (all []*catalogChange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, c.waiting = c.waiting, nil
	return all
}

// changeCatalog commits what apply makes of the present catalog. A commit has every
// member write the whole catalog, so all the changes that are waiting share one.
func (n *Node) changeCatalog(m *member, apply func(*catalog.Catalog) (*catalog.Catalog, error)) error {
	own := &catalogChange{apply: apply}
	m.catalogChanges.add(own)
	m.changing.Lock()
	defer m.changing.Unlock()
	if !own.done {
		n.commitCatalog(m, m.catalogChanges.take())
	}
	return own.err
}

func (n *Node) commitCatalog(m *member, changes []*catalogChange) {
	err := m.main.ingress.Decide(func() (*fb.CommandT, error) {
		if err := n.learnFromLog(m); err != nil {
			return nil, err
		}
		now := n.catalog.Load()
		next := now
		for _, change := range changes {
			var changed *catalog.Catalog
			if changed, change.err = change.apply(next); change.err == nil {
				next = changed
			}
		}
		if next == now {
			return nil, nil
		}
		encoded, err := json.Marshal(next)
		return &fb.CommandT{Catalog: string(encoded)}, err
	})
	// Callers go on to tell the others of the catalog that this member has, so they must try again if that is old.
	err = cmp.Or(err, n.learnFromLog(m))
	for _, change := range changes {
		change.done, change.err = true, cmp.Or(err, change.err) // a refusal may rest on a change that failed
	}
}
