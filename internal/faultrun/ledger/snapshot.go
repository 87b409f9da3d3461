package ledger

import (
	"encoding/json"
	"io"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

// Style is how a ledger takes its snapshots.
type Style struct {
	// Ballast is added to each, in bytes, so that it travels in several pieces.
	Ballast int
	// Freezes lets entries be applied while one is written.
	Freezes bool
}

// New returns an empty ledger.
func (s Style) New() service.ClusteredService {
	if s.Freezes {
		return freezer{&ledger{ballast: s.Ballast}}
	}
	return &ledger{ballast: s.Ballast}
}

func (l *ledger) OnTakeSnapshot(w *snapshot.Writer) error {
	if err := json.NewEncoder(w).Encode(l); err != nil {
		return err
	}
	_, err := w.Write(make([]byte, l.ballast))
	return err
}

func (l *ledger) OnLoadSnapshot(r *snapshot.Reader) error {
	if err := json.NewDecoder(r).Decode(l); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, r)
	return err
}

type freezer struct{ *ledger }

func (f freezer) Freeze() func(*snapshot.Writer) error { return new(*f.ledger).OnTakeSnapshot }
