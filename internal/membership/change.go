package membership

import (
	"errors"
	"fmt"
)

// The changes that an operator may ask for. Each returns the next roster, or the
// same one if it already says so, which makes a command safe to repeat.

// Add lists a new member, or lets a standby become a voter.
func (r *Roster) Add(id uint64, address string, standby bool) (*Roster, error) {
	return r.add(Member{ID: id, Address: address, Standby: standby})
}

func (r *Roster) add(joiner Member) (*Roster, error) {
	old, listed := r.ByID(joiner.ID)
	switch {
	case joiner.ID == 0:
		return nil, errors.New("a member cannot have the id 0: number members from 1")
	case !listed && len(r.Members) >= MaxMembers:
		return nil, fmt.Errorf("the cluster has its limit of %d members: remove one first", MaxMembers)
	case !listed:
		return r.withAddress(joiner)
	case old.Leaving:
		return nil, fmt.Errorf("member %d is leaving: wait until it has gone", old.ID)
	case old.Address != joiner.Address:
		return nil, fmt.Errorf("member %d is already in the cluster, at %s: choose another id, or move it", old.ID, old.Address)
	case !old.Standby && old.Replica != 0 && joiner.Standby: // Raft may have promoted it already
		return nil, fmt.Errorf("member %d is a voter or becoming one, and cannot become a standby: remove it first", old.ID)
	case old.Standby == joiner.Standby && (joiner.Replaces == 0 || joiner.Replaces == old.Replaces):
		return r, nil
	case old.Voter:
		return nil, fmt.Errorf("member %d is a voter already, so it cannot take another's place", old.ID)
	default:
		old.Standby, old.Replaces = joiner.Standby, joiner.Replaces
		return r.with(old), nil
	}
}

func (r *Roster) withAddress(m Member) (*Roster, error) {
	if other, taken := r.find(func(other Member) bool { return other.Address == m.Address && other.ID != m.ID }); taken {
		return nil, fmt.Errorf("member %d has the address %s: give each member its own", other.ID, m.Address)
	}
	return r.with(m), nil
}

// Replace adds a member, which makes the old one leave once it has joined.
func (r *Roster) Replace(oldID, id uint64, address string) (*Roster, error) {
	old, listed := r.ByID(oldID)
	rival, contested := r.find(func(m Member) bool { return m.Replaces == oldID && m.ID != id })
	switch {
	case !listed:
		return nil, r.noSuchMember(oldID)
	case oldID == id:
		return nil, fmt.Errorf("member %d needs no replacing by itself: start it on an empty directory, after moving it if its address changes", id)
	case contested:
		return nil, fmt.Errorf("member %d is already replacing member %d", rival.ID, oldID)
	default:
		return r.add(Member{ID: id, Address: address, Standby: old.Standby, Replaces: oldID})
	}
}

// Move gives a member another address.
func (r *Roster) Move(id uint64, address string) (*Roster, error) {
	m, listed := r.ByID(id)
	switch {
	case !listed:
		return nil, r.noSuchMember(id)
	case m.Address == address:
		return r, nil
	}
	m.Former, m.Address = m.Address, address
	return r.withAddress(m)
}

// Remove makes a member leave, unless too few of the voters that stay are up.
func (r *Roster) Remove(id uint64, up func(Member) bool) (*Roster, error) {
	m, listed := r.ByID(id)
	switch {
	case !listed:
		return nil, r.noSuchMember(id)
	case m.Leaving:
		return r, nil
	}
	m.Leaving = true
	next := r.with(m)
	if staying, live := next.staying(up); staying == 0 {
		return nil, fmt.Errorf("member %d is the only voter: add another first", id)
	} else if live <= staying/2 {
		return nil, fmt.Errorf("without member %d the cluster would lose its majority, as only %d of the other %d voters would be up: start the rest, or remove those first", id, live, staying)
	}
	return next, nil
}

func (r *Roster) staying(up func(Member) bool) (voters, live int) {
	for _, m := range r.Members {
		if m.Voter && !m.Leaving {
			if voters++; up(m) {
				live++
			}
		}
	}
	return voters, live
}
