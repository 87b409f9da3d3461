package access

import (
	"crypto/x509"
	"slices"
)

// Role is what a certificate allows.
type Role string

// The roles. Each may do all that the next may.
const (
	// Member may speak Raft, and act for any principal.
	Member Role = "member"
	// Admin may see and change the cluster.
	Admin Role = "admin"
	// Client may talk to the service.
	Client Role = "client"
)

var ranks = []Role{Client, Admin, Member}

// Allows reports whether r may do what needs the other role. The empty role may do nothing.
func (r Role) Allows(needed Role) bool { return slices.Index(ranks, r) >= slices.Index(ranks, needed) }

// Identity is who someone is.
type Identity struct {
	Role Role
	Name string
}

// IdentityOf reads a certificate. Its role is empty unless it names exactly one of ours.
func IdentityOf(cert *x509.Certificate) Identity {
	identity := Identity{Name: cert.Subject.CommonName}
	if units := cert.Subject.OrganizationalUnit; len(units) == 1 && slices.Contains(ranks, Role(units[0])) {
		identity.Role = Role(units[0])
	}
	return identity
}
