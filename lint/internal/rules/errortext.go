package rules

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// checkErrorTexts follows the text of errors that each process words in its own way. To test
// such an error is sound, and so is to return it, since the framework then settles its wording.
func (c *checker) checkErrorTexts() {
	returned := flow.Contents(c.Rejections...)
	carriesText := func(e flow.Edge) bool {
		switch {
		case e.Kind == flow.Control, e.To == c.Output && returned.Has(e.From):
			return false
		case e.Site == nil:
			return true
		case e.Site.Call != nil && e.Site.Call.Symbol.Pkg == "errors":
			return !slices.Contains([]string{"Is", "As", "AsType"}, e.Site.Call.Symbol.Name)
		default:
			return e.Site.Op != ir.Binary || e.Site.Arg(0).Type.Kind != ir.Interface
		}
	}
	for _, call := range c.Calls {
		if !known.VariesItsErrors(call.Symbol) || call.Site.Frame.Phase != flow.Apply {
			continue
		}
		if slices.ContainsFunc(call.Site.Chain()[1:], func(s *flow.Site) bool { return s.Call != nil && s.Call.Encoder }) {
			continue // in a type's own method, whose error becomes that of the outer call
		}
		failure := call.Site.Node
		if call.Site.Type.Kind == ir.Tuple {
			failure = failure.Child("1")
		}
		if flow.Forward(carriesText, flow.Contents(failure).Nodes...).Has(c.Output) {
			c.findings = append(c.findings, Finding{Hazard: known.ErrorText, Subject: call.Symbol.String(), Site: call.Site})
		}
	}
}
