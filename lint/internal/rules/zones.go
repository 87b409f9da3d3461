package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// checkZones follows times in the local zone to the calls that show it.
func (c *checker) checkZones() {
	follows := func(e flow.Edge) bool {
		return e.Kind == flow.Copy || (e.Kind == flow.Data || e.Kind == flow.Sum) && e.Site.Call != nil && known.KeepsZone(e.Site.Call.Symbol) &&
			(e.Site.Call.Symbol.Name != "Time.In" || e.From != e.Site.Call.Args[0].Node)
	}
	for s := range c.Sites {
		var origin ir.Symbol
		if s.Call != nil {
			origin = s.Call.Symbol
		} else if s.Op == ir.Load {
			origin = s.Arg(0).Symbol
		}
		if !known.IsLocalTime(origin) && !loadsLocalZone(s) {
			continue
		}
		local := flow.Forward(follows, append([]*flow.Node{s.Node}, s.Node.Child("0"))...)
		for _, call := range c.Calls {
			if known.ShowsZone(call.Symbol) && local.HasAny(call.Read.Nodes) && c.matters(call.Site, call.Inputs) {
				subject := fmt.Sprintf("%s, whose result goes to %s,", origin, call.Symbol)
				c.reportValue(Finding{Hazard: known.Zone, Subject: subject, Site: s, Notes: []Note{{call.Site.Pos, "the zone shows"}}}, call.Inputs)
				break
			}
		}
	}
}

func loadsLocalZone(s *flow.Site) bool {
	return s.Call != nil && s.Call.Symbol == ir.Symbol{Pkg: "time", Name: "LoadLocation"} && s.Call.Args[0].Source().Text == "Local"
}

// readsZoneData reports whether a call looks up a zone by its name or its abbreviation.
func readsZoneData(call *flow.Call) bool {
	switch call.Symbol {
	case ir.Symbol{Pkg: "time", Name: "LoadLocation"}:
		name := call.Args[0].Source()
		return name.Op != ir.Const || !slices.Contains([]string{"", "UTC", "Local"}, name.Text)
	case ir.Symbol{Pkg: "time", Name: "Parse"}:
		layout := call.Args[0].Source().Text
		return strings.Contains(layout, "MST") && !strings.Contains(layout, "07")
	}
	return false
}
