package schema

import (
	"slices"
	"sort"
	"strconv"
)

// Type is a named type: a list of labels, one of which is each value. Labels are only ever appended.
type Type struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels"`
}

// Column is a table's column. Type is the name of a built-in [Kind] or of a [Type].
type Column struct {
	// ID is the catalog's to give. Rows are stored by it and it is never reused,
	// so a column that is dropped and added again does not find its old values.
	ID   uint64 `json:"id,omitzero"`
	Name string `json:"name"`
	Type string `json:"type"`
}

// State is how far a table is in its life.
type State string

// A table serves only while it is Ready.
const (
	Creating State = "creating"
	Ready    State = "ready"
	Dropping State = "dropping"
)

// Table is all that the catalog records of a table.
type Table struct {
	ID       uint64   `json:"id"`
	Name     string   `json:"name"`
	State    State    `json:"state"`
	Columns  []Column `json:"columns"` // in order of ID
	Replicas int      `json:"replicas"`
	Settings

	// Version rises with each change of the columns, their types or the settings.
	Version uint64 `json:"version"`
	// Enforced is a version below which no tablet serves.
	Enforced uint64 `json:"enforced"`
	// Revision rises with each change of anything but Trouble.
	Revision uint64 `json:"revision"`

	// Tablets cover all keys, in order, with no overlap.
	Tablets []Tablet `json:"tablets"`
	// Moves are the splits and merges in progress. No tablet is in two.
	Moves []Move `json:"moves,omitempty"`
	// Trouble says why the coordinator is failing at a step, if it is.
	Trouble string `json:"trouble,omitempty"`
}

// TabletID names a tablet, and is never reused.
type TabletID uint64

// GroupKind is the kind of the groups that run tablets.
const GroupKind = "tablet"

// Group is the name of the tablet's group.
func (id TabletID) Group() string { return GroupKind + "-" + strconv.FormatUint(uint64(id), 10) }

// Tablet is an entry of a table's map.
type Tablet struct {
	ID TabletID `json:"id"`
	Range
}

// Step is the next part of a move to be carried out.
type Step string

// The steps of a move, in order. The table's map changes when HandOver is done.
const (
	Create   Step = "create"    // make the target's group; splits only
	Copy     Step = "copy"      // copy the rows, while the source serves
	HandOver Step = "hand over" // stop writes, copy the last changes, and change owners
	Clean    Step = "clean"     // delete the source's copy; splits only
)

// Move passes a range from one tablet to another. A split passes the upper part of a
// tablet to a new one, and a merge passes a whole tablet to its lower neighbour.
type Move struct {
	// ID is greater than that of any earlier move, which lets a tablet tell a late message.
	ID     uint64   `json:"id"`
	Merge  bool     `json:"merge,omitzero"`
	Source TabletID `json:"source"`
	Target TabletID `json:"target"`
	Range  Range    `json:"range"`
	Step   Step     `json:"step"`
}

// Locate returns the index of the tablet that holds key.
func (t *Table) Locate(key string) int {
	return sort.Search(len(t.Tablets), func(i int) bool { return t.Tablets[i].Start > Key(key) }) - 1
}

// MoveOf returns the move in which a tablet takes part.
func (t *Table) MoveOf(id TabletID) (Move, bool) {
	for _, move := range t.Moves {
		if move.Source == id || move.Target == id {
			return move, true
		}
	}
	return Move{}, false
}

// AllTablets returns the tablets of the map, and those that splits are making.
func (t *Table) AllTablets() (ids []TabletID) {
	for _, tablet := range t.Tablets {
		ids = append(ids, tablet.ID)
	}
	for _, move := range t.Moves {
		if !slices.Contains(ids, move.Target) {
			ids = append(ids, move.Target)
		}
	}
	return ids
}

// Listing is the catalog, or one table of it with the types that it uses. Both lists are in order of name.
type Listing struct {
	Types  []Type  `json:"types"`
	Tables []Table `json:"tables"`
}

// Labels returns those of a named type, or nil if there is no such type.
func (l *Listing) Labels(name string) []string {
	if i := slices.IndexFunc(l.Types, func(t Type) bool { return t.Name == name }); i >= 0 {
		return l.Types[i].Labels
	}
	return nil
}
