package rules

import "github.com/lockstep/lockstep/lint/internal/known"

// unreadCode is the hazard of code that the analysis had to leave out.
var unreadCode = &known.Hazard{
	Category: "unchecked", Advice: "check the package yourself and say so in a //lockstep:ignore comment, or call it from a leader task",
	Consequence: "was not checked, nor was the rest of its package, because the service reaches too much code in other modules",
}

// checkUnread reports the first call that matters into each package that was left out.
func (c *checker) checkUnread() {
	reported := map[string]bool{}
	for _, call := range c.Calls {
		if pkg := call.Symbol.Pkg; c.Program.Omits(pkg) && !reported[pkg] && call.Symbol.Name != "init" {
			before := len(c.findings)
			c.reportHazard(Finding{Hazard: unreadCode, Subject: call.Symbol.String(), Site: call.Site}, call.Inputs)
			reported[pkg] = len(c.findings) > before
		}
	}
}
