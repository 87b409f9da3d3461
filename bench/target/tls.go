package target

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/internal/access"
)

// TLSEchoService runs [Echo] with TLS between the members, and to the client.
var TLSEchoService = Service{Role: EchoService.Role, New: EchoService.New, TLS: true}

// issueCertificates makes an authority, and writes a file in dir for all the members and one for the client.
func issueCertificates(dir string) (member, client string, err error) {
	cert, key, err := access.NewAuthority()
	if err != nil {
		return "", "", err
	}
	authority, err := access.ParseAuthority(cert, key)
	if err != nil {
		return "", "", err
	}
	issue := func(role access.Role) string {
		path := filepath.Join(dir, string(role)+".pem")
		content, failure := authority.Issue(access.Identity{Role: role, Name: "bench"}, nil, 24*time.Hour)
		err = errors.Join(err, failure, os.WriteFile(path, content, 0o600))
		return path
	}
	member, client = issue(access.Member), issue(access.Client)
	return member, client, err
}
