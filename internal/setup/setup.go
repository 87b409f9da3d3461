// Package setup is what a node's options set. It is apart from package cluster so that
// "replay" can learn a binary's services without starting a node.
package setup

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/route"
	"github.com/lockstep/lockstep/service"
)

// Options are those of one node.
type Options struct {
	// Kinds has the main service first, with no name.
	Kinds        []*Kind
	Mounts       []func(route.Router)
	CheckToken   func(ctx context.Context, token string) (principal string, err error)
	OnDivergence func(report string)
}

// Kind is a service that groups can run.
type Kind struct {
	Name       string
	NewService func(group string) service.ClusteredService
	Tasks      []func(context.Context, *client.Client) error

	versions catalog.Versions
}

// New applies options, and checks each kind's name and service.
func New[Option ~func(*Options)](main func() service.ClusteredService, options []Option) (_ *Options, err error) {
	o := &Options{Kinds: []*Kind{{NewService: func(string) service.ClusteredService { return main() }}}}
	for _, option := range options {
		option(o)
	}
	for i, k := range o.Kinds {
		if i > 0 {
			if k.Name, err = catalog.CleanName(k.Name); err != nil {
				return nil, fmt.Errorf("a kind of group: %w", err)
			}
		}
		if o.Kind(k.Name) != k {
			return nil, fmt.Errorf("the kind %q is given twice", k.Name)
		}
		probe, err := machine.New(k.NewService(""), zerolog.Nop())
		if err != nil {
			return nil, err
		}
		k.versions.Min, k.versions.Max = probe.Versions()
	}
	return o, nil
}

// Kind returns nil if the binary has no such kind.
func (o *Options) Kind(name string) *Kind {
	for _, k := range o.Kinds {
		if k.Name == name {
			return k
		}
	}
	return nil
}

// Versions returns those that the main service supports, and those of the other kinds.
func (o *Options) Versions() (main catalog.Versions, others map[string]catalog.Versions) {
	others = map[string]catalog.Versions{}
	for _, k := range o.Kinds[1:] {
		others[k.Name] = k.versions
	}
	return o.Kinds[0].versions, others
}

// Constructor returns that of a group's service.
func (o *Options) Constructor(group catalog.Outline) (func() service.ClusteredService, error) {
	k := o.Kind(group.Kind)
	if k == nil {
		return nil, fmt.Errorf("this binary has no kind %q: use one that has", group.Kind)
	}
	return func() service.ClusteredService { return k.NewService(group.Name) }, nil
}

// Try says why the kind can make no service for a group, or is nil.
func (k *Kind) Try(group string) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("making the service for the group %s panicked: %v", group, value)
		}
	}()
	_, err = machine.New(k.NewService(group), zerolog.Nop())
	return err
}
