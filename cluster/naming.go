package cluster

import (
	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/catalog"
)

// title names a group in a sentence. The default one is the cluster, until there are others.
func (g *group) title() string {
	switch {
	case !g.isDefault():
		return "the group " + g.spec.Name
	case len(g.node.catalog.Load().Groups) > 0:
		return "the default group"
	default:
		return "the cluster"
	}
}

// ofGroup is empty for the default group, whose voters are the cluster's.
func (g *group) ofGroup() string {
	if g.isDefault() {
		return ""
	}
	return " of " + g.title()
}

// prefix says which group a line is about, unless it is the default one.
func (g *group) prefix() string {
	if g.isDefault() {
		return ""
	}
	return "group " + g.spec.Name + ": "
}

func (g *group) named(err error) error { return g.spec.Outline().Named(err) }

// logFor returns the logger of a group's lines.
func (n *Node) logFor(name string) zerolog.Logger {
	if name == catalog.DefaultName {
		return n.log
	}
	return n.log.With().Str("group", name).Logger()
}

// command quotes one of the operator's, for this group.
func (g *group) command(words string) string {
	if len(g.node.catalog.Load().Groups) > 0 {
		words += " --group " + g.spec.Name
	}
	return "'lockstep " + words + "'"
}
