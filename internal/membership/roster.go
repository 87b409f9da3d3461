package membership

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxMembers bounds a roster, standbys included.
const MaxMembers = 32

// ErrNoMember means that a change names a member that is not listed.
var ErrNoMember = errors.New("there is no member")

// Member is one member as the roster lists it.
type Member struct {
	// ID is the operator's name for it.
	ID      uint64 `json:"id"`
	Address string `json:"address"`
	// Former is the address from which an operator moved it.
	Former string `json:"former,omitempty"`
	// Replica is its id in Raft, which belongs to one Incarnation of its directory
	// and is never used again. Both are empty until it has been started.
	Replica     uint64 `json:"replica,omitempty"`
	Incarnation string `json:"incarnation,omitempty"`

	// Voter says that Raft has promoted it. Unless it is a Standby, that follows its catching up.
	Voter   bool `json:"voter,omitempty"`
	Standby bool `json:"standby,omitempty"`
	Leaving bool `json:"leaving,omitempty"`
	// Replaces is a member that is to leave once this one has joined.
	Replaces uint64 `json:"replaces,omitempty"`
}

// Role names its state for people.
func (m Member) Role() string {
	switch {
	case m.Leaving:
		return "leaving"
	case m.Voter:
		return "voter"
	case m.Standby && m.Replica != 0:
		return "standby"
	default:
		return "joining"
	}
}

// Roster is who a cluster's members are meant to be. It changes through the log,
// which gives the changes one order, and the leader then makes Raft match it.
// Members also pass it to each other, for those whose log is behind. It is read-only.
type Roster struct {
	// Version is 0 at the founding.
	Version     uint64 `json:"version"`
	LastReplica uint64 `json:"lastReplica"`
	// Members are in id order.
	Members []Member `json:"members"`
}

// FirstRoster lists the founders.
func FirstRoster(founding *Founding, addresses map[uint64]string) *Roster {
	r := &Roster{}
	for _, f := range founding.Founders {
		r.Members = append(r.Members, Member{ID: f.Member, Address: addresses[f.Member], Replica: f.Replica, Incarnation: f.Incarnation, Voter: true})
		r.LastReplica = max(r.LastReplica, f.Replica)
	}
	return r
}

// Unfounded lists the members that a node was told of, before it has a cluster.
func Unfounded(addresses map[uint64]string) *Roster {
	r := &Roster{}
	for _, id := range slices.Sorted(maps.Keys(addresses)) {
		r.Members = append(r.Members, Member{ID: id, Address: addresses[id]})
	}
	return r
}

func (r *Roster) String() string {
	items := make([]string, len(r.Members))
	for i, m := range r.Members {
		items[i] = fmt.Sprintf("%d at %s (%s)", m.ID, m.Address, m.Role())
	}
	return strings.Join(items, ", ")
}

func (r *Roster) find(match func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(r.Members, match); i >= 0 {
		return r.Members[i], true
	}
	return Member{}, false
}

// ByID returns the member with this id.
func (r *Roster) ByID(id uint64) (Member, bool) {
	return r.find(func(m Member) bool { return m.ID == id })
}

// ByReplica returns the member that has this replica.
func (r *Roster) ByReplica(replica uint64) (Member, bool) {
	return r.find(func(m Member) bool { return m.Replica == replica && replica != 0 })
}

// Has reports whether a member has this replica.
func (r *Roster) Has(replica uint64) bool {
	_, listed := r.ByReplica(replica)
	return listed
}

// Voters is their number.
func (r *Roster) Voters() (count int) {
	for _, m := range r.Members {
		if m.Voter {
			count++
		}
	}
	return count
}

// without returns the next version, which lacks a member.
func (r *Roster) without(id uint64) *Roster {
	members := slices.DeleteFunc(slices.Clone(r.Members), func(m Member) bool { return m.ID == id })
	return &Roster{Version: r.Version + 1, LastReplica: r.LastReplica, Members: members}
}

// with returns the next version, in which these members are added or changed.
func (r *Roster) with(changed ...Member) *Roster {
	next := r
	for _, m := range changed {
		next = next.without(m.ID)
		next.Members, next.LastReplica = append(next.Members, m), max(next.LastReplica, m.Replica)
	}
	slices.SortFunc(next.Members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	next.Version = r.Version + 1
	return next
}

func (r *Roster) noSuchMember(id uint64) error {
	ids := make([]uint64, len(r.Members))
	for i, m := range r.Members {
		ids[i] = m.ID
	}
	return fmt.Errorf("%w %d: the members are %v", ErrNoMember, id, ids)
}
