// Package node has what a member of a tablet store runs:
//
//	member, err := cluster.Start(ctx, config, node.NewService, node.Options()...)
package node

import (
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/tablets/catalog"
	"github.com/lockstep/lockstep/examples/tablets/coordinator"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/tablet"
	"github.com/lockstep/lockstep/service"
)

// NewService returns the main service, which is the catalog.
func NewService() service.ClusteredService { return catalog.New() }

// NewTablet returns the service of a group of the kind [schema.GroupKind].
func NewTablet(string) service.ClusteredService { return tablet.New() }

// Options lets a member hold tablets, and coordinate them while it leads the catalog.
func Options(observers ...coordinator.Observer) []cluster.Option {
	return []cluster.Option{
		cluster.WithGroupKind(schema.GroupKind, NewTablet),
		cluster.WithLeaderTask(coordinator.Task(observers...)),
	}
}
