package schema

import "github.com/lockstep/lockstep/service"

// The values of ReplSize that are not counts.
const (
	AllReplicas  = 0
	LiveReplicas = -1
)

const (
	// DefaultReplicas is how many copies a tablet has, unless its table says otherwise.
	DefaultReplicas = 3
	// MinSplitSize is the least SplitSize.
	MinSplitSize = 1 << 10
)

// Settings are the parts of a table that can be altered, other than its columns.
type Settings struct {
	// ReplSize is how many replicas have a write before it returns: a count,
	// [AllReplicas] or [LiveReplicas]. A count below a majority means a majority.
	ReplSize int `json:"repl_size"`
	// A tablet splits when its keys and rows take more than SplitSize bytes.
	SplitSize int64 `json:"split_size"`
	// Two neighbours merge when together they take less than MergeSize, so never if it is 0.
	// It is at most half of SplitSize, so that neither change is soon undone by the other.
	MergeSize int64 `json:"merge_size"`
}

// DefaultSettings are those of a table that is created with no [Options].
func DefaultSettings() Settings {
	return Settings{ReplSize: 1, SplitSize: 64 << 20, MergeSize: 16 << 20}
}

// Options changes the [Settings] for which it has a value. A SplitSize without
// a MergeSize sets that to a quarter of it, unless merging is off.
type Options struct {
	ReplSize  *int   `json:"repl_size,omitzero"`
	SplitSize *int64 `json:"split_size,omitzero"`
	MergeSize *int64 `json:"merge_size,omitzero"`
}

// With returns the settings as changed, for a table with this many replicas.
func (s Settings) With(o Options, replicas int) (Settings, error) {
	if o.ReplSize != nil {
		s.ReplSize = *o.ReplSize
	}
	if o.SplitSize != nil {
		if s.SplitSize = *o.SplitSize; s.MergeSize != 0 {
			s.MergeSize = s.SplitSize / 4
		}
	}
	if o.MergeSize != nil {
		s.MergeSize = *o.MergeSize
	}
	switch {
	case s.ReplSize < LiveReplicas || s.ReplSize > replicas:
		return s, service.Errorf(CodeInvalid, "ReplSize is %d: choose 1 to %d (the table's replicas), 0 for all, or -1 for all live", s.ReplSize, replicas)
	case s.SplitSize < MinSplitSize:
		return s, service.Errorf(CodeInvalid, "the split size is %d bytes: choose at least %d", s.SplitSize, MinSplitSize)
	case s.MergeSize < 0 || s.MergeSize > s.SplitSize/2:
		return s, service.Errorf(CodeInvalid, "the merge size is %d bytes: choose 0 to %d, which is half of the split size", s.MergeSize, s.SplitSize/2)
	}
	return s, nil
}
