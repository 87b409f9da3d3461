// Package certdir keeps a cluster's authority, and the certificates that it has
// issued, in one directory.
package certdir

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/durable"
)

// maxNameSize is X.509's limit on a common name.
const maxNameSize = 64

// Request asks for one certificate.
type Request struct {
	access.Identity

	// Hosts are the names and IP addresses by which curl or a browser reaches a member.
	Hosts []string
}

// FileName is that of an identity's certificate.
func FileName(identity access.Identity) string {
	return fmt.Sprintf("%s-%s.pem", identity.Role, identity.Name)
}

// Check refuses what cannot go into a certificate, or into the name of its file.
func (r Request) Check() error {
	if r.Name == "" || len(r.Name) > maxNameSize || strings.ContainsFunc(r.Name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !unicode.IsMark(c) && !strings.ContainsRune(".-_@+", c)
	}) {
		return fmt.Errorf("%q cannot be a name: use up to %d letters, digits and . - _ @ +", r.Name, maxNameSize)
	}
	for _, host := range r.Hosts {
		name := strings.TrimPrefix(host, "*.")
		if net.ParseIP(host) == nil && (name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "") {
			return fmt.Errorf("%q is not a host: write an IP address, or a name in ASCII, with no port", host)
		}
	}
	return nil
}

// Outcome is what became of a file.
type Outcome string

// The outcomes.
const (
	Made    Outcome = "made"
	Kept    Outcome = "kept"
	Renewed Outcome = "renewed"
)

// File describes a certificate in the directory.
type File struct {
	Path    string  `json:"path"`
	Outcome Outcome `json:"outcome"`
	// Role is empty for the authority.
	Role    access.Role `json:"role,omitempty"`
	Name    string      `json:"name"`
	Hosts   []string    `json:"hosts,omitempty"`
	Expires time.Time   `json:"expires"`
}

// Options say how certificates are issued.
type Options struct {
	Lifetime time.Duration
	// Renew replaces files that exist, with new keys. The hosts that they name stay.
	Renew bool
}

// Issue makes the authority if there is none, and a file for each request. It returns
// the authority's file and those, or with no requests all that the directory has.
// A file that exists is kept if it serves, and otherwise nothing at all is written.
func Issue(dir string, requests []Request, options Options) ([]File, error) {
	existing, err := list(dir)
	if err != nil {
		return nil, err
	}
	ca, err := openAuthority(dir, len(existing) > 0 || options.Renew || len(requests) == 0)
	if err != nil {
		return nil, err
	}
	if len(requests) == 0 {
		if requests, err = requestsOf(existing); err != nil {
			return nil, err
		}
	}
	files := []File{ca.file}
	for _, request := range requests {
		file, err := plan(dir, request, ca, options)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(files, func(other File) bool { return other.Path == file.Path }) {
			files = append(files, file)
		}
	}
	if err := ca.save(); err != nil {
		return nil, err
	}
	for _, file := range files[1:] {
		if err := write(file, ca, options.Lifetime); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func list(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		role, _, _ := strings.Cut(entry.Name(), "-")
		if slices.Contains([]access.Role{access.Member, access.Admin, access.Client}, access.Role(role)) && filepath.Ext(entry.Name()) == ".pem" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func requestsOf(paths []string) (requests []Request, err error) {
	for _, path := range paths {
		cert, err := readCertificate(path)
		if err != nil {
			return nil, err
		}
		identity := access.IdentityOf(cert)
		if FileName(identity) != filepath.Base(path) {
			return nil, misnamed(path, identity)
		}
		requests = append(requests, Request{Identity: identity})
	}
	return requests, nil
}

func misnamed(path string, holder access.Identity) error {
	return fmt.Errorf("%s is the certificate of %s %q: move it away", path, holder.Role, holder.Name)
}

func plan(dir string, request Request, ca *authority, options Options) (File, error) {
	file := File{
		Path: filepath.Join(dir, FileName(request.Identity)), Outcome: Made, Role: request.Role, Name: request.Name,
		Hosts: union(request.Hosts), Expires: time.Now().Add(options.Lifetime).UTC().Truncate(time.Second),
	}
	switch old, err := readCertificate(file.Path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return file, err
	case access.IdentityOf(old) != request.Identity:
		return file, misnamed(file.Path, access.IdentityOf(old))
	case options.Renew:
		file.Outcome, file.Hosts = Renewed, union(file.Hosts, hostsOf(old))
	case old.CheckSignatureFrom(ca.cert) != nil:
		return file, fmt.Errorf("%s is from another authority: --renew replaces it", file.Path)
	case time.Now().After(old.NotAfter):
		return file, fmt.Errorf("%s has expired: --renew replaces it", file.Path)
	case !slices.Equal(union(file.Hosts, hostsOf(old)), hostsOf(old)):
		return file, fmt.Errorf("%s names only the hosts %s: --renew replaces it", file.Path, strings.Join(hostsOf(old), ","))
	default:
		file.Outcome, file.Hosts, file.Expires = Kept, hostsOf(old), old.NotAfter
		return file, nil
	}
	if file.Expires.After(ca.cert.NotAfter) {
		return file, fmt.Errorf("the authority expires on %s: choose a shorter --lifetime", ca.cert.NotAfter.Format(time.DateOnly))
	}
	return file, nil
}

func write(file File, ca *authority, lifetime time.Duration) error {
	if file.Outcome == Kept {
		return nil
	}
	content, err := ca.Issue(access.Identity{Role: file.Role, Name: file.Name}, file.Hosts, lifetime)
	switch {
	case err != nil:
		return fmt.Errorf("cannot issue %s: %w", file.Path, err)
	case file.Outcome == Renewed:
		return durable.WriteFile(file.Path, content)
	default:
		return create(file.Path, content)
	}
}
