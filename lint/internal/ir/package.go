package ir

import (
	"bytes"
	"compress/flate"
	"encoding/gob"
	"errors"
)

// Package is the code of one package, without its tests.
type Package struct {
	Path    string
	Library bool // it is not the user's to change
	Funcs   []*Func
	Types   []*Type
	Ignored []Lines
}

// Lines is a range of lines, both ends included.
type Lines struct {
	File        string
	First, Last int
}

// Contains reports whether p is on one of the lines.
func (l Lines) Contains(p Pos) bool { return p.File == l.File && l.First <= p.Line && p.Line <= l.Last }

// Encode returns p in a compact form that Decode reads.
func (p *Package) Encode() ([]byte, error) {
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	err = errors.Join(gob.NewEncoder(w).Encode(p), w.Close())
	return out.Bytes(), err
}

// Decode undoes Encode.
func Decode(data []byte) (*Package, error) {
	p := new(Package)
	return p, gob.NewDecoder(flate.NewReader(bytes.NewReader(data))).Decode(p)
}

// Program is a package together with all that it imports.
type Program struct {
	Main     *Package
	Packages []*Package

	funcs   map[Symbol]*Func
	types   map[TypeID]*Type
	fields  map[string]Field
	own     map[string]bool
	omitted map[string]bool
}

// Link joins main and its dependencies.
func Link(main *Package, dependencies []*Package) *Program {
	p := &Program{
		Main: main, Packages: append(dependencies, main),
		funcs: map[Symbol]*Func{}, types: map[TypeID]*Type{}, fields: map[string]Field{}, own: map[string]bool{},
	}
	for _, pkg := range p.Packages {
		p.own[pkg.Path] = !pkg.Library
		for _, f := range pkg.Funcs {
			p.funcs[f.Symbol] = f
		}
		for _, t := range pkg.Types {
			p.types[t.ID] = t
			for _, f := range t.Fields {
				// Only the declaring package has a field's exact position.
				if _, seen := p.fields[f.Slot]; t.Kind == Struct && (!seen || t.Name.Pkg == pkg.Path) {
					p.fields[f.Slot] = f
				}
			}
		}
	}
	return p
}

// Without returns the program less some of its dependencies.
func (p *Program) Without(drop func(*Package) bool) *Program {
	var kept []*Package
	omitted := map[string]bool{}
	for _, pkg := range p.Packages {
		if omitted[pkg.Path] = drop(pkg); pkg != p.Main && !omitted[pkg.Path] {
			kept = append(kept, pkg)
		}
	}
	lean := Link(p.Main, kept)
	lean.omitted = omitted
	return lean
}

// Omits reports whether Without dropped a package.
func (p *Program) Omits(path string) bool { return p.omitted[path] }

// Func returns a function, or nil if its body is not known.
func (p *Program) Func(s Symbol) *Func { return p.funcs[s] }

var unknownType Type

// Type returns a type. An unknown one is a Scalar.
func (p *Program) Type(id TypeID) *Type {
	if t := p.types[id]; t != nil {
		return t
	}
	return &unknownType
}

// Field returns the struct field that has this slot.
func (p *Program) Field(slot string) (Field, bool) {
	f, ok := p.fields[slot]
	return f, ok
}

// Owns reports whether a package is the user's own code.
func (p *Program) Owns(path string) bool { return p.own[path] }

// Ignores reports whether a //lockstep:ignore comment covers pos.
func (p *Program) Ignores(pos Pos) bool {
	for _, pkg := range p.Packages {
		for _, lines := range pkg.Ignored {
			if lines.Contains(pos) {
				return true
			}
		}
	}
	return false
}
