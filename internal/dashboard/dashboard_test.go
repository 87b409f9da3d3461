package dashboard_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/dashboard"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestUnderTLSOnlyAdminsGetThePageAndItComesWithItsPolicy(t *testing.T) {
	cert, key, err := access.NewAuthority()
	testnodes.Equal(t, err, nil)
	authority, err := access.ParseAuthority(cert, key)
	testnodes.Equal(t, err, nil)
	file := func(content []byte, err error) string {
		path := filepath.Join(t.TempDir(), "credentials.pem")
		testnodes.Equal(t, errors.Join(err, os.WriteFile(path, content, 0o600)), nil)
		return path
	}
	issue := func(role access.Role) string {
		return file(authority.Issue(access.Identity{Role: role, Name: "ada"}, []string{"127.0.0.1"}, time.Hour))
	}
	c := testnodes.Run(t, 1, cluster.Config{TLS: issue(access.Member)})

	for path, want := range map[string]int{
		issue(access.Admin): http.StatusOK, issue(access.Client): http.StatusForbidden, file(cert, nil): http.StatusUnauthorized,
	} {
		credentials, err := access.Load(path)
		testnodes.Equal(t, err, nil)
		client := http.Client{Transport: &http.Transport{TLSClientConfig: credentials.Dialer(), DisableKeepAlives: true}}
		for _, target := range []string{strings.TrimSuffix(dashboard.Path, "/"), dashboard.Path + "main.js"} {
			response, err := client.Get("https://" + c.Addresses[0] + target)
			testnodes.Equal(t, err, nil)
			testnodes.Equal(t, response.Body.Close(), nil)
			testnodes.Equal(t, response.StatusCode, want)
			policy := response.Header.Get("Content-Security-Policy")
			if want == http.StatusOK && (!strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe")) {
				t.Errorf("%s has the policy %q", target, policy)
			}
		}
	}
}
