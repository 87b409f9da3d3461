// Package membership says who a member is and which cluster it belongs to.
//
// Raft is safe only while each voter remembers its log and its vote. A member
// that lost its directory and came back under its old identity could help elect
// a leader that lacks acknowledged writes. So each empty directory first takes a
// random incarnation, and a cluster admits exactly the incarnations that founded it.
package membership

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// Founder is one member as the founding record lists it.
type Founder struct {
	// Member is the operator's name for it.
	Member uint64 `json:"member"`
	// Replica is its id in Raft, never used again.
	Replica     uint64 `json:"replica"`
	Incarnation string `json:"incarnation"`
}

// Founding is the record of a cluster's birth.
type Founding struct {
	// Founders are in member order.
	Founders       []Founder `json:"founders"`
	ServiceVersion uint32    `json:"serviceVersion"`
}

// ClusterID is the record's hash.
func (f *Founding) ClusterID() string {
	text := fmt.Appendf(nil, "lockstep %d", f.ServiceVersion)
	for _, founder := range f.Founders {
		text = fmt.Appendf(text, " %d %d %q", founder.Member, founder.Replica, founder.Incarnation)
	}
	hash := sha256.Sum256(text)
	return hex.EncodeToString(hash[:12])
}

// Find returns the first founder that matches.
func (f *Founding) Find(match func(Founder) bool) (Founder, bool) {
	if i := slices.IndexFunc(f.Founders, match); i >= 0 {
		return f.Founders[i], true
	}
	return Founder{}, false
}

// ByMember returns the founder with this member id.
func (f *Founding) ByMember(member uint64) (Founder, bool) {
	return f.Find(func(founder Founder) bool { return founder.Member == member })
}

// ByReplica returns the founder with this replica id.
func (f *Founding) ByReplica(replica uint64) (Founder, bool) {
	return f.Find(func(founder Founder) bool { return founder.Replica == replica })
}

// Members returns the member ids, in order.
func (f *Founding) Members() []uint64 {
	members := make([]uint64, len(f.Founders))
	for i, founder := range f.Founders {
		members[i] = founder.Member
	}
	return members
}

// Candidate is what a member says of itself while a cluster is being founded.
type Candidate struct {
	Member      uint64 `json:"member"`
	Incarnation string `json:"incarnation"`
	// Members are the ids that it was told of, in order.
	Members    []uint64 `json:"members"`
	MinVersion uint32   `json:"minServiceVersion"`
	MaxVersion uint32   `json:"maxServiceVersion"`
	// Founding is nil until it belongs to a cluster.
	Founding *Founding `json:"founding,omitempty"`
}

// Decide returns the record that self must adopt, or else what it is waiting
// for, given what the members that can be reached say. An error is final.
//
// Only the lowest member makes a record, when all are reachable and empty. An
// incarnation adopts one record in its life, so however members are wiped
// meanwhile, no two records can both gather a majority.
func Decide(self Candidate, others map[uint64]Candidate) (founding *Founding, waiting string, err error) {
	all := make([]Candidate, 0, len(self.Members))
	for _, member := range self.Members {
		other, reached := others[member]
		switch {
		case member == self.Member:
			all = append(all, self)
		case !reached:
			waiting = fmt.Sprintf("member %d cannot be reached", member)
		case other.Member != member:
			waiting = fmt.Sprintf("member %d answers at the address of member %d; check the member lists", other.Member, member)
		case other.Founding != nil:
			return adopt(self, other)
		case !slices.Equal(other.Members, self.Members):
			waiting = fmt.Sprintf("member %d lists the members %v and this one %v; give all the same list", member, other.Members, self.Members)
		default:
			all = append(all, other)
		}
	}
	if waiting != "" {
		return nil, waiting, nil
	}
	founding, waiting = found(all)
	if founding != nil && self.Member != self.Members[0] {
		return nil, fmt.Sprintf("member %d has yet to reach all the others", self.Members[0]), nil
	}
	return founding, waiting, nil
}

func found(all []Candidate) (founding *Founding, waiting string) {
	founding = &Founding{ServiceVersion: all[0].MaxVersion}
	for i, candidate := range all {
		founding.Founders = append(founding.Founders, Founder{Member: candidate.Member, Replica: uint64(i + 1), Incarnation: candidate.Incarnation})
		founding.ServiceVersion = min(founding.ServiceVersion, candidate.MaxVersion)
	}
	for _, candidate := range all {
		if candidate.MinVersion > founding.ServiceVersion {
			return nil, fmt.Sprintf("member %d needs service version %d, and another supports only up to %d",
				candidate.Member, candidate.MinVersion, founding.ServiceVersion)
		}
	}
	return founding, ""
}

func adopt(self, other Candidate) (*Founding, string, error) {
	founder, listed := other.Founding.ByMember(self.Member)
	switch {
	case !listed:
		return nil, "", fmt.Errorf("member %d belongs to cluster %s, whose members are %v: check the id and the member list",
			other.Member, other.Founding.ClusterID(), other.Founding.Members())
	case founder.Incarnation != self.Incarnation:
		return nil, "", fmt.Errorf("member %d has an empty data directory, but cluster %s knows it with data, and to vote without that could lose acknowledged writes: start it on its own directory",
			self.Member, other.Founding.ClusterID())
	default:
		return other.Founding, "", nil
	}
}
