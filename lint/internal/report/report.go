// Package report turns findings into diagnostics: it places, words and filters
// them, and suggests fixes.
package report

import (
	"fmt"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/rules"
)

type reporter struct {
	pass    *analysis.Pass
	program *ir.Program
}

// Findings reports each finding that is neither ignored nor in reported, and adds it there.
func Findings(pass *analysis.Pass, program *ir.Program, findings []rules.Finding, reported map[string]bool) {
	r := reporter{pass, program}
	var diagnostics []analysis.Diagnostic
	for _, f := range findings {
		places := r.places(f)
		if len(places) == 0 || r.ignores(f, places) {
			continue
		}
		if key := fmt.Sprint(places[0].File, places[0].Line, f.Declaration.Col, f.Consequence); !reported[key] {
			reported[key] = true
			diagnostics = append(diagnostics, r.diagnostic(f, places))
		}
	}
	slices.SortStableFunc(diagnostics, func(a, b analysis.Diagnostic) int { return int(a.Pos - b.Pos) })
	for _, d := range diagnostics {
		pass.Report(d)
	}
}

func (r reporter) ignores(f rules.Finding, places []ir.Pos) bool {
	// A comment on a call is about something else, and must not hide a field that is lost.
	if f.Hazard == rules.NotSaved || f.Hazard == rules.NotLoaded {
		return r.program.Ignores(f.Declaration)
	}
	return slices.ContainsFunc(places, r.program.Ignores) ||
		slices.ContainsFunc(f.Notes, func(n rules.Note) bool { return r.program.Ignores(n.Pos) })
}

// places returns the places in the user's code that lead to a fault, nearest first.
func (r reporter) places(f rules.Finding) (places []ir.Pos) {
	for _, s := range slices.Concat(f.Site.Chain(), f.Use.Chain()) {
		if s.Pos.Line > 0 && r.program.Owns(s.Frame.Func.Symbol.Pkg) {
			places = append(places, s.Pos)
		}
	}
	if f.Declaration.Line > 0 {
		places = slices.Insert(places, 0, f.Declaration)
	}
	return places
}

func (r reporter) diagnostic(f rules.Finding, places []ir.Pos) analysis.Diagnostic {
	// Drivers can show only positions in the package at hand.
	d := analysis.Diagnostic{Pos: r.pass.Files[0].Package, Category: f.Category}
	for _, n := range f.Notes {
		places = append(places, n.Pos)
	}
	if i := slices.IndexFunc(places, func(p ir.Pos) bool { return r.locate(p).IsValid() }); i >= 0 {
		d.Pos = r.locate(places[i])
	}

	var text strings.Builder
	fmt.Fprintf(&text, "%s %s", f.Subject, f.Consequence)
	for _, n := range f.Notes {
		if n.Pos.Line > 0 {
			fmt.Fprintf(&text, "; %s (%s)", n.Text, n.Pos)
		} else {
			fmt.Fprintf(&text, "; %s", n.Text)
		}
	}
	fmt.Fprintf(&text, ": %s [%s", f.Advice, chain(f.Site))
	if used := chain(f.Use); used != "" {
		fmt.Fprintf(&text, "; used by %s", used)
	}
	d.Message = text.String() + "]"
	d.SuggestedFixes = r.fixes(f)
	return d
}

// chain spells the calls from a callback to s, each with the line that makes the next.
func chain(s *flow.Site) string {
	var steps []string
	for _, site := range slices.Backward(s.Chain()) {
		if site.Pos.Line > 0 {
			steps = append(steps, fmt.Sprintf("%s (%s)", site.Frame.Func.Symbol.Name, site.Pos))
		}
	}
	return strings.Join(steps, " -> ")
}

// locate returns p as a position in the package at hand, or token.NoPos.
func (r reporter) locate(p ir.Pos) token.Pos {
	for _, syntax := range r.pass.Files {
		if file := r.pass.Fset.File(syntax.Pos()); file.Name() == p.File && p.Line <= file.LineCount() {
			return file.LineStart(p.Line) + token.Pos(max(p.Col, 1)-1)
		}
	}
	return token.NoPos
}
