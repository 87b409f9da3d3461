package flow

import (
	"errors"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

var callbacks = []struct {
	name  string
	phase Phase
}{
	{"OnSessionMessage", Apply}, {"OnTimerEvent", Apply}, {"OnStart", Apply}, {"OnSessionOpen", Apply},
	{"OnSessionClose", Apply}, {"OnNewLeader", Apply}, {"OnUpgrade", Apply}, {"OnWatch", Apply}, {"Versions", Apply},
	{"OnQuery", Query}, {"OnTakeSnapshot", Save}, {"Freeze", Save}, {"OnLoadSnapshot", Restore},
}

// Mentions reports whether a package uses any service type, and so is worth solving.
func Mentions(pkg *ir.Package) bool {
	return slices.ContainsFunc(pkg.Types, isService)
}

func isService(t *ir.Type) bool { return t.Service || t.ID == known.Service+".ClusteredService" }

// Solve follows the services that the program's main package declares or constructs.
//
// If that is too much work it tries again with less precision: first taking other
// modules for pure functions, which is reported, then also merging the callers of each function.
func Solve(program *ir.Program) (*Graph, error) {
	const precise, coarse = 150_000, 10_000
	lean := program.Without(func(pkg *ir.Package) bool { return pkg.Library && !known.Standard(pkg.Path) })
	for _, attempt := range []struct {
		program  *ir.Program
		maxSites int
	}{{program, precise}, {lean, precise}, {lean, coarse}} {
		if s := solve(attempt.program, attempt.maxSites); !s.exhausted() {
			return s.Graph, nil
		}
	}
	return nil, errors.New("the service reaches too much code to check; move what its callbacks do not need out of its constructor")
}

func solve(program *ir.Program, maxSites int) *solver {
	s := &solver{
		maxSites: maxSites,
		Graph:    &Graph{Program: program, Output: new(Node), Log: new(Node)},
		edges:    map[Edge]bool{}, pointers: map[[2]*Node]bool{}, variables: map[ir.Symbol]*Node{},
		initialized: map[string]bool{}, frames: map[frameKey]*Frame{}, services: map[*ir.Type]*Site{},
		modelled: map[modelKey]bool{}, receivers: map[methodKey]*Site{},
	}
	for _, pkg := range program.Packages {
		if !pkg.Library {
			s.initialize(pkg.Path)
		}
	}
	s.construct()
	for _, t := range program.Main.Types {
		if t.Service && t.Kind != ir.Interface && t.Name.Pkg == program.Main.Path && !s.constructed(t) {
			receiver := s.service(program.Type(t.ID))
			s.filler(receiver, nil).fill(s.allocate(receiver, receiver.Node), t)
		}
	}
	s.drain()
	s.finish()
	return s
}

func (s *solver) constructed(t *ir.Type) bool {
	for other := range s.services {
		if other.Name == t.Name {
			return true
		}
	}
	return false
}

// entry returns a site from which the framework or the runtime makes a call.
func (s *solver) entry(phase Phase) *Site {
	frame := &Frame{Func: &ir.Func{Blocks: make([]ir.Block, 1)}, Phase: phase, running: []*Node{new(Node)}}
	return s.temporary(&Site{Instr: new(ir.Instr), Frame: frame}, s.Program.Type(""))
}

// arguments invents values of the given types.
func (s *solver) arguments(at *Site, types []ir.TypeID) (args []*Site) {
	for _, id := range types {
		arg := s.temporary(at, s.Program.Type(id))
		s.filler(at, nil).fill(arg.Node, arg.Type)
		args = append(args, arg)
	}
	return args
}

func (s *solver) initialize(pkg string) {
	symbol := ir.Symbol{Pkg: pkg, Name: "init"}
	if !s.initialized[pkg] && s.Program.Func(symbol) != nil {
		s.initialized[pkg] = true
		at := s.entry(Init)
		s.call(at, callee{symbol: symbol}, nil, at.Node)
	}
}

func (s *solver) variable(at *Site) *Node {
	if s.variables[at.Symbol] == nil {
		origin := s.entry(Init)
		v := &Node{Site: origin, Variable: at.Symbol}
		s.variables[at.Symbol] = v
		if known.Followed(at.Symbol.Pkg) {
			s.Variables = append(s.Variables, v)
			s.initialize(at.Symbol.Pkg)
		} else {
			s.filler(origin, nil).fill(v, s.Program.Type(at.Type.Elem))
		}
		if at.Symbol.Pkg == "os" && strings.HasPrefix(at.Symbol.Name, "Std") {
			s.eachTarget(v, func(stream *Node) { s.link(origin, Data, stream, s.Log) })
		}
	}
	return s.variables[at.Symbol]
}

// construct runs the main package's functions that make a service. Those that
// make one from nothing run first, since they may supply the others' arguments.
func (s *solver) construct() {
	var makers []*ir.Func
	for _, fn := range s.Program.Main.Funcs {
		if slices.ContainsFunc(fn.Instrs, s.makesService) {
			outer := s.Program.Func(fn.Symbol.Outermost())
			if outer != nil && outer.Symbol.Name != "init" && !s.isServiceMethod(outer) {
				makers = append(makers, outer, fn)
			}
		}
	}
	slices.SortStableFunc(makers, func(a, b *ir.Func) int { return min(len(a.Params), 1) - min(len(b.Params), 1) })
	for _, fn := range makers {
		if slices.ContainsFunc(s.Frames, func(f *Frame) bool { return f.Func == fn }) {
			continue
		}
		at, target := s.entry(Setup), callee{symbol: fn.Symbol}
		if fn.Symbol != fn.Symbol.Outermost() {
			if target = s.literal(fn); target.closure == nil {
				continue
			}
		}
		s.call(at, target, s.arguments(at, fn.Params), at.Node)
		s.drain()
	}
}

// literal returns a function literal, bound as where it was first made.
func (s *solver) literal(fn *ir.Func) callee {
	for site := range s.Sites {
		if site.Op == ir.Closure && site.Symbol == fn.Symbol {
			return s.calleeOf(site)
		}
	}
	return callee{}
}

func (s *solver) makesService(instr ir.Instr) bool {
	if instr.Op == ir.Closure { // a constructor that is handed on
		fn := s.Program.Func(instr.Symbol)
		return fn != nil && s.returnsService(fn)
	}
	return instr.Op == ir.Alloc && s.pointee(s.Program.Type(instr.Type)).Service
}

func (s *solver) returnsService(fn *ir.Func) bool {
	return len(fn.Results) > 0 && isService(s.pointee(s.Program.Type(fn.Results[0])))
}

func (s *solver) isServiceMethod(fn *ir.Func) bool {
	return strings.Contains(fn.Symbol.Name, ".") && len(fn.Params) > 0 && s.pointee(s.Program.Type(fn.Params[0])).Service
}

// service returns the pointer to all instances of t, on which every callback is called.
func (s *solver) service(t *ir.Type) *Site {
	if s.services[t] != nil {
		return s.services[t]
	}
	receiver := s.temporary(s.entry(Construct), t)
	s.services[t] = receiver
	s.Services = append(s.Services, receiver.Node)
	for _, callback := range callbacks {
		params, ok := s.parameters(t, callback.name)
		if !ok {
			continue
		}
		at := s.entry(callback.phase)
		call := invocation{at: at, method: callback.name, args: s.lend(at, params), result: at.Node, ifRead: true}
		s.dispatch(call, receiver, t)
		if callback.name == "Freeze" {
			s.callValue(at, at.Node, s.lend(at, []ir.TypeID{writerType}), s.entry(Save).Node)
		} else if callback.phase != Restore && callback.phase != Save {
			s.results, s.Rejections = append(s.results, at), append(s.Rejections, s.child(at.Node, "1"))
			if callback.name == "OnWatch" { // its only result
				s.Rejections = append(s.Rejections, at.Node)
			}
		}
	}
	return receiver
}

// parameters returns those of a method of t, declared or promoted from a concrete type.
func (s *solver) parameters(t *ir.Type, method string) ([]ir.TypeID, bool) {
	for range maxEmbedding {
		if fn := s.Program.Func(t.Methods[method].Func); fn != nil {
			return fn.Params[1:], true
		}
		field, _ := s.promoter(t, method, 0)
		t = s.pointee(s.Program.Type(field.Type))
	}
	return nil, false
}

const (
	writerType = "*" + known.Snapshot + ".Writer"
	readerType = "*" + known.Snapshot + ".Reader"
)

// lend invents a callback's arguments, and notes those that the rules ask about.
func (s *solver) lend(at *Site, params []ir.TypeID) []*Site {
	args := s.arguments(at, params)
	for i, arg := range args {
		switch {
		case params[i] == writerType:
			s.Writers = append(s.Writers, arg.Node.Targets...)
			s.eachTarget(arg.Node, func(w *Node) { s.link(at, Data, w, s.Output) })
		case params[i] == readerType:
			s.Readers = append(s.Readers, arg.Node.Targets...)
		case arg.Type.Kind == ir.SliceOf:
			s.Messages = append(s.Messages, arg.Node.Targets...)
		case arg.Type.Kind == ir.Struct:
			s.Payloads = append(s.Payloads, s.allocate(at, s.child(arg.Node, string(params[i])+".Payload")))
		case arg.Type.Name.Name == "Cluster": // it stands for its generator, whose every use is a result
			s.eachTarget(arg.Node, func(c *Node) { s.link(at, Data, c, s.Output) })
		}
	}
	return args
}
