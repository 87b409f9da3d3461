// Package kinds lets package cli learn which services a node's options would let it run,
// without starting a node, and without package cluster exporting that.
package kinds

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/service"
)

// Table has each kind's constructor, which is given the group's name. The main one has no name.
type Table map[string]func(group string) service.ClusteredService

// For returns the constructor of a group's service.
func (t Table) For(group catalog.Outline) (func() service.ClusteredService, error) {
	newService := t[group.Kind]
	if newService == nil {
		return nil, fmt.Errorf("this binary has no kind %q: use one that has", group.Kind)
	}
	return func() service.ClusteredService { return newService(group.Name) }, nil
}

// Reader returns the kinds of a node with this main service and these options.
type Reader[Option any] func(main func() service.ClusteredService, options []Option) (Table, error)

// reader is a Reader of cluster.Option, which this package cannot name.
var reader any

// Provide is for package cluster, as it is initialised.
func Provide[Option any](read Reader[Option]) { reader = read }

// Of calls the provided [Reader].
func Of[Option any](main func() service.ClusteredService, options []Option) (Table, error) {
	return reader.(Reader[Option])(main, options)
}
