package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

var directive = regexp.MustCompile(`%[-+# 0-9.*\[\]]*[a-zA-Z%]`)

// checkAddresses reports formatting that prints a pointer.
func (c *checker) checkAddresses() {
	for _, call := range c.Calls {
		if !known.Prints(call.Symbol) || len(call.Args) == 0 {
			continue
		}
		args := call.Args[len(call.Args)-1].Packed()
		for i, verb := range verbs(call, len(args)) {
			if i < len(args) && slices.ContainsFunc(args[i].Node.Targets, func(box *flow.Node) bool { return c.printsAddress(verb, box.Type, true) || c.holdsAddress(verb, box) }) {
				c.reportValue(Finding{Hazard: known.Address, Subject: verb + " in " + call.Symbol.String(), Site: call.Site}, call.Inputs)
				break
			}
		}
	}
}

// verbs returns the directive for each argument, or nothing if the format is not a constant.
func verbs(call *flow.Call, count int) (verbs []string) {
	if !strings.HasSuffix(call.Symbol.Name, "f") {
		return slices.Repeat([]string{"%v"}, count)
	}
	format := call.Args[len(call.Args)-2].Source()
	if format.Op != ir.Const {
		return nil
	}
	for _, verb := range directive.FindAllString(format.Text, -1) {
		if strings.Contains(verb, "[") {
			return nil
		}
		if !strings.HasSuffix(verb, "%") {
			verbs = append(verbs, slices.Repeat([]string{verb}, 1+strings.Count(verb, "*"))...)
		}
	}
	return verbs
}

// holdsAddress looks at the interface values among the elements of a slice or map.
func (c *checker) holdsAddress(verb string, box *flow.Node) bool {
	if box.Type == nil || box.Type.Prints || c.Program.Type(box.Type.Elem).Kind != ir.Interface {
		return false
	}
	return slices.ContainsFunc(box.Targets, func(memory *flow.Node) bool {
		elements := memory.Child(ir.Elem)
		return elements != nil && slices.ContainsFunc(elements.Targets, func(inner *flow.Node) bool { return c.printsAddress(verb, inner.Type, false) })
	})
}

func (c *checker) printsAddress(verb string, t *ir.Type, top bool) bool {
	letter := verb[len(verb)-1]
	if t == nil || letter == 'T' || letter == 'p' {
		return letter == 'p'
	}
	usesMethods := strings.IndexByte("vsqxXw", letter) >= 0 && verb != "%#v"
	seen := map[*ir.Type]bool{}
	// fmt follows a pointer only at the top, and calls no method through an unexported field.
	var visit func(t *ir.Type, top, exported bool) bool
	visit = func(t *ir.Type, top, exported bool) bool {
		if seen[t] || t.Prints && exported && (usesMethods || !known.Followed(c.Program.Type(t.Elem).Name.Pkg)) {
			return false
		}
		seen[t] = true
		defer delete(seen, t)
		elem := c.Program.Type(t.Elem)
		switch t.Kind {
		case ir.Pointer:
			composite := slices.Contains([]ir.Kind{ir.Struct, ir.Array, ir.SliceOf, ir.Map}, elem.Kind)
			return !top || !composite || visit(elem, false, exported)
		case ir.Chan, ir.Function:
			return true
		case ir.SliceOf, ir.Array, ir.Map:
			return visit(elem, false, exported) || visit(c.Program.Type(t.Key), false, exported)
		}
		return slices.ContainsFunc(t.Fields, func(f ir.Field) bool { return visit(c.Program.Type(f.Type), false, exported && f.Encoded) })
	}
	return visit(t, top, true)
}
