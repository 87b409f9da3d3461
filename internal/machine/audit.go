package machine

import (
	"fmt"

	"github.com/lockstep/lockstep/codec/wire/fb"
)

// Checkpoint is where a machine stood after an entry.
type Checkpoint struct {
	// Entry counts the entries accepted, which no service can affect.
	Entry uint64
	// Position is that of the last callback.
	Position uint64
	// Hash is that of all outputs.
	Hash uint64
}

// Audit is how a machine's outputs compare with the hashes that leaders have put
// in the log. It is that one machine's view, and is not in a snapshot.
type Audit struct {
	// Since is the entry at which the machine was loaded, and Checked the last that it has compared.
	Since   uint64 `json:"since"`
	Checked uint64 `json:"checked"`
	// Agreed is the position up to which its outputs are known to match.
	Agreed uint64 `json:"agreed"`
	// Dispute is the latest, or zero if there has been none.
	Dispute Dispute `json:"dispute,omitzero"`
	// Disputing means that no hash has matched since. One that does proves that
	// the earlier leader was wrong, as each hash covers all history.
	Disputing bool `json:"disputing,omitempty"`
}

// Dispute is the first hash of one leader's that a machine did not match.
// Machines that made the same outputs have equal disputes.
type Dispute struct {
	Entry uint64 `json:"entry"`
	// Hash is the machine's own.
	Hash uint64 `json:"hash,string"`
	// The first output that differs is at a position in this range.
	Span Span `json:"positions"`
}

// Span is a range of positions, both ends included.
type Span struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

func (s Span) String() string {
	if s.First >= s.Last {
		return fmt.Sprintf("at position %d", s.First)
	}
	return fmt.Sprintf("between positions %d and %d", s.First, s.Last)
}

type auditor struct {
	Audit

	// recent is indexed by entry. A leader's hash trails by the entries in flight.
	recent       [64]Checkpoint
	disputedTerm uint64
}

func (a *auditor) resume(at Checkpoint) {
	a.Since, a.Checked, a.Agreed = at.Entry, at.Entry, at.Position
	a.record(at)
}

func (a *auditor) record(at Checkpoint) { a.recent[at.Entry%uint64(len(a.recent))] = at }

func (a *auditor) compare(entry *fb.EntryT) {
	if entry.Check == nil {
		return
	}
	ours := a.recent[entry.Check.Entry%uint64(len(a.recent))]
	if ours.Entry != entry.Check.Entry { // it is from before the snapshot
		return
	}
	a.Checked = ours.Entry
	switch {
	case ours.Hash == entry.Check.Hash:
		a.Agreed, a.Disputing = ours.Position, false
	case !a.Disputing:
		a.Dispute.Span = Span{First: a.Agreed + 1, Last: ours.Position}
		fallthrough
	case entry.Term != a.disputedTerm:
		a.Dispute.Entry, a.Dispute.Hash = ours.Entry, ours.Hash
		a.Disputing, a.disputedTerm = true, entry.Term
	}
}

// Succeed gives m, which has been rebuilt up to the entry in which old panicked,
// old's audit. It fails with an [*Unrepeatable] if their outputs differ.
func (m *Machine) Succeed(old *Machine) error {
	before, now := old.audit.recent[m.entries%uint64(len(old.audit.recent))], m.checkpoint()
	switch {
	case m.entries != old.entries-1: // a later snapshot has come from the leader
		return nil
	case before.Hash == now.Hash:
		m.audit = old.audit
		return nil
	case m.audit.Disputing:
		return &Unrepeatable{m.audit.Dispute.Span}
	default:
		return &Unrepeatable{Span{First: m.audit.Agreed + 1, Last: max(before.Position, now.Position)}}
	}
}

// Unrepeatable means that a rebuild made other outputs than the service had made before.
type Unrepeatable struct{ Span Span }

func (u *Unrepeatable) Error() string {
	return fmt.Sprintf("the service is not deterministic, or its snapshot is incomplete: rebuilt after a panic, its outputs differ %v", u.Span)
}
