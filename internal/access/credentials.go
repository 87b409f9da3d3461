// Package access says who is at the other end of a connection.
//
// Every certificate comes from the cluster's own authority, and names a role in its
// subject's organisational unit and a principal in its common name. A member is
// known by its role and not by its hostname, so hosts and addresses may change.
package access

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// rereadInterval is how long files that have been read are believed.
const rereadInterval = time.Second

// Credentials are the authorities that someone trusts, and their own certificate
// if they have one. They follow their files as those change. A nil *Credentials
// stands for plain connections. They are safe for concurrent use.
type Credentials struct {
	path string

	mu     sync.Mutex
	loaded *material
	readAt time.Time
	fault  error // of the last reading
}

type material struct {
	roots *x509.CertPool
	own   tls.Certificate // its Leaf is nil if there is none
}

// Load reads one PEM file with a key, its certificate and the authority's, or a
// directory with those in tls.key, tls.crt and ca.crt. The authority's alone serves
// a client that has a token. An empty path gives nil.
func Load(path string) (*Credentials, error) {
	if path == "" {
		return nil, nil
	}
	loaded, err := read(path)
	if err != nil {
		return nil, err
	}
	return &Credentials{path: path, loaded: loaded, readAt: time.Now()}, nil
}

func readPEM(path string) (content []byte, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return os.ReadFile(path)
	}
	for _, name := range []string{"tls.crt", "tls.key", "ca.crt"} {
		part, err := os.ReadFile(filepath.Join(path, name))
		if err != nil {
			return nil, err
		}
		content = append(append(content, part...), '\n')
	}
	return content, nil
}

func read(path string) (*material, error) {
	content, err := readPEM(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the certificates: %w", err)
	}
	m := &material{}
	var own, keys []byte
	for block, rest := pem.Decode(bytes.TrimPrefix(content, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		cert, err := x509.ParseCertificate(block.Bytes)
		switch {
		case block.Type != "CERTIFICATE":
			keys = append(keys, pem.EncodeToMemory(block)...)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case cert.IsCA:
			m.roots = cmp.Or(m.roots, x509.NewCertPool())
			m.roots.AddCert(cert)
		default:
			own = append(own, pem.EncodeToMemory(block)...)
		}
	}
	if m.roots == nil {
		return nil, fmt.Errorf("%s holds no certificate of an authority: use a file that 'lockstep certs' made", path)
	}
	if own == nil {
		return m, nil
	}
	if m.own, err = tls.X509KeyPair(own, keys); err == nil {
		_, err = m.own.Leaf.Verify(x509.VerifyOptions{Roots: m.roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// current keeps what it has if the files have become unusable.
func (c *Credentials) current() (*material, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) > rereadInterval {
		fresh, err := read(c.path)
		if err == nil {
			err = c.checkSuccessor(fresh)
		}
		if c.readAt, c.fault = time.Now(), err; err == nil {
			c.loaded = fresh
		}
	}
	return c.loaded, c.fault
}

func (c *Credentials) checkSuccessor(fresh *material) error {
	role := fresh.identity().Role
	if role != c.loaded.identity().Role {
		return fmt.Errorf("%s now has another role", c.path)
	}
	// The others would not know it. A change of authority has them trust the new one first.
	if role == Member {
		if _, err := fresh.own.Leaf.Verify(x509.VerifyOptions{Roots: c.loaded.roots}); err != nil {
			return fmt.Errorf("%s now comes from an authority that it did not trust before", c.path)
		}
	}
	return nil
}

func (m *material) identity() Identity {
	if m.own.Leaf == nil {
		return Identity{}
	}
	return IdentityOf(m.own.Leaf)
}

// Identity is that of the owner's certificate.
func (c *Credentials) Identity() Identity {
	m, _ := c.current()
	return m.identity()
}

// Problem says what is wrong with the files, or soon will be.
func (c *Credentials) Problem() error {
	const warning = 14 * 24 * time.Hour
	if c == nil {
		return nil
	}
	m, fault := c.current()
	if fault != nil {
		return fmt.Errorf("the certificates cannot be reloaded, so the old ones stay in use: %w", fault)
	}
	if leaf := m.own.Leaf; leaf != nil && time.Until(leaf.NotAfter) < min(warning, leaf.NotAfter.Sub(leaf.NotBefore)/5) {
		return fmt.Errorf("the certificate in %s expires at %s: replace the file", c.path, leaf.NotAfter.Format(time.RFC3339))
	}
	return nil
}

// Server returns the configuration for a member's port. A caller without a
// certificate gets through the handshake, and has no role.
func (c *Credentials) Server() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		m, _ := c.current()
		return &tls.Config{
			MinVersion:             tls.VersionTLS13,
			Certificates:           []tls.Certificate{m.own},
			ClientAuth:             tls.VerifyClientCertIfGiven,
			ClientCAs:              m.roots,
			SessionTicketsDisabled: true, // so that each connection meets the present authorities
		}, nil
	}}
}

// ErrNotAMember means that the other end did not prove that it is one of the cluster's members.
var ErrNotAMember = errors.New("its certificate is not that of a member under our authority")

// Dialer returns the configuration for reaching members, or nil for plain connections.
func (c *Credentials) Dialer() *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			m, _ := c.current()
			return &m.own, nil
		},
		// The usual check is of a hostname, and with fixed authorities. This one replaces it.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			m, _ := c.current()
			leaf := state.PeerCertificates[0] // the handshake fails without one
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: m.roots}); err != nil {
				return fmt.Errorf("%w: %w", ErrNotAMember, err)
			}
			if IdentityOf(leaf).Role != Member {
				return ErrNotAMember
			}
			return nil
		},
	}
}
