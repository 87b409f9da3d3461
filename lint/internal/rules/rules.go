// Package rules asks a flow graph where replicas can come to differ.
package rules

import (
	"regexp"
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// Finding is one fault.
type Finding struct {
	*known.Hazard
	Subject string     // the culprit, with which the message starts
	Site    *flow.Site // where the fault is; its chain leads there from a callback
	// Use is where a callback meets a fault that happened before it, or nil.
	Use *flow.Site
	// Notes are other places that take part.
	Notes []Note
	// Declaration, if set, is the struct field at which to report.
	Declaration ir.Pos
}

// Note is a place that explains a finding.
type Note struct {
	Pos  ir.Pos
	Text string
}

type checker struct {
	*flow.Graph
	state    *flow.Set // the memory that services hold
	results  *flow.Set // all that affects an output
	logged   *flow.Set // all that affects a log or a metric
	metrics  *flow.Set // the state under fields that are named as metrics
	kept     *flow.Set // all that affects state, other than state kept just for logs
	writesTo map[*flow.Node][]flow.Write
	findings []Finding
}

// Check applies every rule.
func Check(g *flow.Graph) []Finding {
	c := &checker{
		Graph: g, state: flow.Contents(g.Services...), writesTo: map[*flow.Node][]flow.Write{},
		results: flow.Backward(flow.AnyEdge, g.Output), logged: flow.Backward(flow.AnyEdge, g.Log),
	}
	c.metrics = c.findMetrics()
	var stored []*flow.Node
	for _, w := range g.Writes {
		c.writesTo[w.To] = append(c.writesTo[w.To], w)
		if c.state.Has(w.To) && w.Site.Frame.Phase.IsCallback() && !c.logged.HasAny(flow.Contents(w.To).Nodes) {
			stored = append(stored, flow.Contents(w.To).Nodes...)
		}
	}
	c.kept = flow.Backward(flow.AnyEdge, slices.DeleteFunc(stored, c.metrics.Has)...)

	c.checkHazards()
	c.checkAddresses()
	c.checkZones()
	c.checkErrorTexts()
	c.checkMapOrder()
	c.checkVariables()
	c.checkMessages()
	c.checkReadOnly()
	c.checkSnapshots()
	c.checkUnread()
	return c.findings
}

var metricName = regexp.MustCompile(`(?i)\.\w*(metric|stats|latenc|histogram|timing|elapsed|took|slowest|busy)\w*$`)

// findMetrics goes by names, since the code that exports a metric is out of any
// callback's reach. A name only excuses state that affects no result.
func (c *checker) findMetrics() *flow.Set {
	return flow.Contents(slices.DeleteFunc(slices.Clone(c.state.Nodes), func(n *flow.Node) bool { return !metricName.MatchString(n.Slot) })...)
}

// matters reports whether a value that is made at a site reaches state or output.
func (c *checker) matters(at *flow.Site, n *flow.Node) bool {
	return c.results.Has(n) || at.Frame.Phase.IsCallback() && c.kept.Has(n)
}

// reportValue reports a fault if value matters. A fault outside the callbacks is
// tied to the first callback that meets the value.
func (c *checker) reportValue(f Finding, value *flow.Node) {
	if !c.matters(f.Site, value) {
		return
	}
	if !f.Site.Frame.Phase.IsCallback() {
		if f.Use = c.firstUse(value); f.Use == nil {
			return
		}
	}
	c.findings = append(c.findings, f)
}

func (c *checker) firstUse(value *flow.Node) *flow.Site {
	for _, n := range flow.Forward(func(e flow.Edge) bool { return c.results.Has(e.To) }, value).Nodes {
		for _, e := range n.Out {
			if e.Site != nil && e.Site.Frame.Phase.IsCallback() && c.results.Has(e.To) {
				return e.Site
			}
		}
	}
	return nil
}

// isOwn reports whether a site is in the user's own code.
func (c *checker) isOwn(s *flow.Site) bool { return c.Program.Owns(s.Frame.Func.Symbol.Pkg) }

// ownPos returns the place in the user's code that is nearest to a site.
func (c *checker) ownPos(s *flow.Site) ir.Pos {
	for _, site := range s.Chain() {
		if c.isOwn(site) && site.Pos.Line > 0 {
			return site.Pos
		}
	}
	return ir.Pos{}
}
