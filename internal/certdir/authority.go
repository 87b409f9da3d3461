package certdir

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/durable"
)

const (
	authorityName = "ca.pem"
	keyName       = "ca.key"
)

type authority struct {
	*access.Authority

	file            File
	cert            *x509.Certificate
	certPEM, keyPEM []byte
}

// openAuthority reads the directory's authority, or makes one in memory. Where one is
// expected it makes none, since its certificates would be no use to the running cluster.
func openAuthority(dir string, expected bool) (_ *authority, err error) {
	a := &authority{file: File{Path: filepath.Join(dir, authorityName), Outcome: Kept}}
	var certErr, keyErr error
	a.certPEM, certErr = readPEM(a.file.Path)
	a.keyPEM, keyErr = readPEM(filepath.Join(dir, keyName))
	if errors.Is(certErr, fs.ErrNotExist) && errors.Is(keyErr, fs.ErrNotExist) && !expected {
		a.file.Outcome = Made
		if a.certPEM, a.keyPEM, err = access.NewAuthority(); err != nil {
			return nil, err
		}
	} else if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, fmt.Errorf("cannot read the authority: %w: put its %s and %s there or, for a new one, choose an empty directory and name who gets certificates", err, authorityName, keyName)
	}
	if a.Authority, err = access.ParseAuthority(a.certPEM, a.keyPEM); err != nil {
		return nil, fmt.Errorf("%s and %s in %s are not an authority: %w", authorityName, keyName, dir, err)
	}
	if a.cert, err = firstCertificate(a.file.Path, a.certPEM); err != nil {
		return nil, err
	}
	a.file.Name, a.file.Expires = a.cert.Subject.CommonName, a.cert.NotAfter
	return a, nil
}

// save writes an authority that is new.
func (a *authority) save() error {
	if a.file.Outcome != Made {
		return nil
	}
	dir := filepath.Dir(a.file.Path)
	if err := durable.MakeDir(dir); err != nil {
		return err
	}
	if err := create(filepath.Join(dir, keyName), a.keyPEM); err != nil {
		return err
	}
	return create(a.file.Path, a.certPEM)
}
