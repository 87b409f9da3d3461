// Package membership says who a member is and which cluster it belongs to.
//
// Raft is safe only while each voter remembers its log and its vote. A member
// that lost its directory and came back under its old identity could help elect
// a leader that lacks acknowledged writes. So each empty directory first takes a
// random incarnation, and a Raft replica belongs to one incarnation for good. A
// member that comes back empty joins as a new replica, and its old one is removed.
package membership

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/catalog"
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
	// Restored is the checksum of the backup from which the cluster began, if any.
	Restored string `json:"restored,omitempty"`
}

// ClusterID is the record's hash.
func (f *Founding) ClusterID() string {
	text := fmt.Appendf(nil, "lockstep %d %q", f.ServiceVersion, f.Restored)
	for _, founder := range f.Founders {
		text = fmt.Appendf(text, " %d %d %q", founder.Member, founder.Replica, founder.Incarnation)
	}
	hash := sha256.Sum256(text)
	return hex.EncodeToString(hash[:12])
}

func (f *Founding) sites() (sites catalog.Sites) {
	for _, founder := range f.Founders {
		sites = append(sites, catalog.Site{Member: founder.Member, Host: founder.Replica})
	}
	return sites
}

// Candidate is who a member says that it is.
type Candidate struct {
	Member      uint64 `json:"member"`
	Incarnation string `json:"incarnation"`
	// Address and Members, which are in order, are as it was started with.
	Address    string   `json:"address"`
	Members    []uint64 `json:"members"`
	MinVersion uint32   `json:"minServiceVersion"`
	MaxVersion uint32   `json:"maxServiceVersion"`
	// Kinds are the other services that its binary can run in groups.
	Kinds map[string]catalog.Versions `json:"kinds,omitempty"`
	// Restored is the checksum of the backup from which its directory began, if any.
	Restored string `json:"restored,omitempty"`
	// Disputing means that its outputs in some group differ from the leader's, which others should hear of at once.
	Disputing bool `json:"disputing,omitempty"`

	Cluster
}

// AllKinds is Kinds, with the main service under the empty name.
func (c Candidate) AllKinds() map[string]catalog.Versions {
	kinds := map[string]catalog.Versions{"": {Min: c.MinVersion, Max: c.MaxVersion}}
	maps.Copy(kinds, c.Kinds)
	return kinds
}

// Cluster is what a member knows of its cluster. Both are nil until it has one.
type Cluster struct {
	Founding *Founding `json:"founding,omitempty"`
	Roster   *Roster   `json:"roster,omitempty"`
}

// Decide returns the cluster that self, which is empty, must join, or else what it
// is waiting for, given what the members that can be reached say.
//
// Only the lowest member founds a cluster, when all are reachable and empty. An
// incarnation joins one cluster in its life, so however members are wiped
// meanwhile, no two clusters can both gather a majority.
func Decide(self Candidate, others map[uint64]Candidate, addresses map[uint64]string) (_ Cluster, waiting string) {
	var newest Cluster
	for _, other := range others {
		if other.Founding != nil && other.Roster != nil && (newest.Roster == nil || other.Roster.Version > newest.Roster.Version) {
			newest = other.Cluster
		}
	}
	if newest.Roster != nil {
		if waiting = newest.refusal(self, others); waiting != "" {
			return Cluster{}, waiting
		}
		return newest, ""
	}
	founding, waiting := gather(self, others)
	if founding == nil {
		return Cluster{}, "a new cluster needs all its members: " + waiting
	}
	return Cluster{founding, FirstRoster(founding, addresses)}, ""
}

func gather(self Candidate, others map[uint64]Candidate) (founding *Founding, waiting string) {
	all := make([]Candidate, 0, len(self.Members))
	for _, member := range self.Members {
		other, reached := others[member]
		switch {
		case member == self.Member:
			all = append(all, self)
		case !reached:
			return nil, fmt.Sprintf("member %d cannot be reached", member)
		case other.Member != member:
			return nil, fmt.Sprintf("member %d answers at the address of member %d; check the member lists", other.Member, member)
		case !slices.Equal(other.Members, self.Members):
			return nil, fmt.Sprintf("member %d lists the members %v and this one %v; give all the same list", member, other.Members, self.Members)
		case other.Restored != self.Restored:
			return nil, fmt.Sprintf("member %d and this one do not begin from the same backup; stop the one that differs, empty its directory, and restore the same backup into it", member)
		default:
			all = append(all, other)
		}
	}
	founding, waiting = found(all)
	if founding != nil && self.Member != self.Members[0] {
		return nil, fmt.Sprintf("member %d has yet to reach all the others", self.Members[0])
	}
	return founding, waiting
}

func found(all []Candidate) (founding *Founding, waiting string) {
	founding = &Founding{ServiceVersion: all[0].MaxVersion, Restored: all[0].Restored}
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

// refusal says why an empty member cannot join yet, or is empty.
func (c Cluster) refusal(self Candidate, others map[uint64]Candidate) string {
	id, all := c.Founding.ClusterID(), maps.Clone(others)
	all[self.Member] = self
	listed, isListed := c.Roster.ByID(self.Member)
	switch lost := c.Roster.LostMajority(all); {
	case isListed && listed.Incarnation == self.Incarnation:
		return ""
	case self.Restored != "":
		return fmt.Sprintf("this directory holds a backup, but cluster %s is running: stop its members, or give the new cluster other addresses", id)
	case !isListed || listed.Leaving:
		return fmt.Sprintf("cluster %s has no member %d: run 'lockstep member add %[2]d=%s', or check the id", id, self.Member, self.Address)
	case lost != "":
		return lost
	case listed.Address != self.Address:
		return fmt.Sprintf("cluster %s looks for member %d at %s: run 'lockstep member move %[2]d=%[4]s', or check the address", id, self.Member, listed.Address, self.Address)
	default:
		return fmt.Sprintf("the data directory is empty, so this member joins cluster %s as a new replica once a majority of the voters is up", id)
	}
}

// LostMajority says so if the voters that still have their directories are too few.
func (r *Roster) LostMajority(reached map[uint64]Candidate) string {
	var wiped []uint64
	for _, m := range r.Members {
		if c, ok := reached[m.ID]; ok && m.Voter && c.Member == m.ID && c.Founding == nil && c.Incarnation != m.Incarnation {
			wiped = append(wiped, m.ID)
		}
	}
	if voters := r.Voters(); voters-len(wiped) > voters/2 {
		return ""
	}
	return fmt.Sprintf("the members %v have lost their data, and to vote without it could lose acknowledged writes: "+
		"start them on their own directories or, if those are gone, stop a survivor and run 'lockstep recover'", wiped)
}
