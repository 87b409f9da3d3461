package schema

// Topic gets an event whenever the catalog changes.
const Topic = "catalog"

// Command is a message to the catalog, as JSON. Exactly one field is set. The reply is a [Receipt].
type Command struct {
	CreateType  *Type       `json:"create_type,omitzero"`
	ExtendType  *Type       `json:"extend_type,omitzero"` // appends these labels
	DropType    *string     `json:"drop_type,omitzero"`
	CreateTable *Definition `json:"create_table,omitzero"`
	AlterTable  *Alteration `json:"alter_table,omitzero"`
	DropTable   *string     `json:"drop_table,omitzero"`
	Split       *Boundary   `json:"split,omitzero"`
	Merge       *Boundary   `json:"merge,omitzero"`
	Report      *Report     `json:"report,omitzero"`
}

// Definition describes a new table.
type Definition struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
	// Replicas is how many members hold each tablet. 0 means [DefaultReplicas].
	Replicas int `json:"replicas,omitzero"`
	Options
}

// Alteration changes a table, wholly or not at all. Columns are dropped before others are added.
// It names only what changes, so two conflict only if they touch the same column.
type Alteration struct {
	Table string   `json:"table"`
	Drop  []string `json:"drop,omitempty"`
	Add   []Column `json:"add,omitempty"`
	Options
}

// Boundary is the first key of a tablet: one that a split makes, or one that a merge removes.
type Boundary struct {
	Table string `json:"table"`
	Key   Key    `json:"key"`
}

// Report is the coordinator's word on a table. Each says what it follows from, so one that comes late does nothing.
type Report struct {
	Table uint64 `json:"table"`

	// Opened says that a new table's tablet serves, and Closed that no tablet of a dropped one does.
	Opened bool `json:"opened,omitzero"`
	Closed bool `json:"closed,omitzero"`
	// Enforced is a version that every tablet has.
	Enforced uint64 `json:"enforced,omitzero"`
	// Done is a move whose Step has been carried out.
	Done    *Move   `json:"done,omitzero"`
	Plan    *Plan   `json:"plan,omitzero"`
	Trouble *string `json:"trouble,omitzero"`
}

// Plan asks for moves at these boundaries, if the table is still at Revision.
type Plan struct {
	Revision uint64 `json:"revision"`
	Splits   []Key  `json:"splits,omitempty"`
	Merges   []Key  `json:"merges,omitempty"`
}

// Receipt is the catalog's answer to a command that it has recorded.
type Receipt struct {
	// Unchanged says that what was asked for was there already.
	Unchanged bool `json:"unchanged,omitzero"`
	// Pending is what the coordinator must do before the command has its full effect.
	Pending []Goal `json:"pending,omitempty"`
}

// Goal is a point that a table will reach. Every goal is reached once the table is gone.
type Goal struct {
	Name    string `json:"name"`
	Table   uint64 `json:"table"`
	Version uint64 `json:"version,omitzero"` // is enforced
	Move    uint64 `json:"move,omitzero"`    // has ended
}

// ReachedBy reports whether the table that now has the goal's name has reached it.
func (g Goal) ReachedBy(t *Table) bool {
	if t.ID != g.Table {
		return true
	}
	for _, move := range t.Moves {
		if move.ID == g.Move {
			return false
		}
	}
	return t.State == Ready && t.Enforced >= g.Version
}

// Query asks the catalog for a [Listing]: of one table or, with no name, of everything.
type Query struct {
	Table string `json:"table,omitzero"`
}
