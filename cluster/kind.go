package cluster

import (
	"fmt"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/kinds"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

// kind is a service that groups can run. The main one has no name.
type kind struct {
	name       string
	newService func(group string) service.ClusteredService
	tasks      []LeaderTask
}

// WithGroupKind lets groups run another service than the main one, when they are created
// with this kind. Give every member the same kinds.
//
// newService is as for [Start], and is given the group's name, or an empty one to learn the
// service's versions. The tasks run on the leader of each such group, with a client of that group.
func WithGroupKind(name string, newService func(group string) service.ClusteredService, tasks ...LeaderTask) Option {
	return func(n *Node) { n.kinds = append(n.kinds, &kind{name: name, newService: newService, tasks: tasks}) }
}

func (n *Node) takeOptions(main func() service.ClusteredService, options []Option) {
	n.kinds = []*kind{{newService: func(string) service.ClusteredService { return main() }}}
	for _, option := range options {
		option(n)
	}
}

func init() {
	kinds.Provide(func(main func() service.ClusteredService, options []Option) (kinds.Table, error) {
		n := &Node{log: zerolog.Nop()}
		n.takeOptions(main, options)
		_, err := n.checkKinds()
		return n.kindTable(), err
	})
}

func (n *Node) kindTable() kinds.Table {
	table := kinds.Table{}
	for _, k := range n.kinds {
		table[k.name] = k.newService
	}
	return table
}

// kindNamed returns nil if the binary has no such kind.
func (n *Node) kindNamed(name string) *kind {
	for _, k := range n.kinds {
		if k.name == name {
			return k
		}
	}
	return nil
}

// checkKinds cleans their names, and returns the versions that each supports.
func (n *Node) checkKinds() (_ map[string]catalog.Versions, err error) {
	supported := map[string]catalog.Versions{}
	for i, k := range n.kinds {
		if i > 0 {
			if k.name, err = catalog.CleanName(k.name); err != nil {
				return nil, fmt.Errorf("a kind of group: %w", err)
			}
		}
		if _, twice := supported[k.name]; twice {
			return nil, fmt.Errorf("the kind %q is given twice", k.name)
		}
		probe, err := machine.New(k.newService(""), n.log)
		if err != nil {
			return nil, err
		}
		var versions catalog.Versions
		versions.Min, versions.Max = probe.Versions()
		supported[k.name] = versions
	}
	return supported, nil
}
