package cluster

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/rpc"
)

func loadMemberCredentials(path string) (*access.Credentials, error) {
	credentials, err := access.Load(path)
	if credentials != nil && credentials.Identity().Role != access.Member {
		return nil, fmt.Errorf("%s is not a member's certificate: make one with 'lockstep certs'", path)
	}
	return credentials, err
}

// authorize returns the caller's principal, if the caller has the role.
// Without TLS nobody can prove a role, so only a token check refuses anyone.
func (n *Node) authorize(r *http.Request, needed access.Role) (principal string, err error) {
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		identity := access.IdentityOf(r.TLS.PeerCertificates[0])
		if !identity.Role.Allows(needed) {
			return "", rpc.Errorf(http.StatusForbidden, "this needs the role %s, and the certificate has the role %q", needed, identity.Role)
		}
		return identity.Name, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch tokens := needed == access.Client && n.options.CheckToken != nil; {
	case !tokens && n.credentials == nil:
		return "", nil
	case !tokens:
		return "", rpc.Errorf(http.StatusUnauthorized, "this needs a certificate with the role %s", needed)
	case !strings.EqualFold(scheme, "Bearer"):
		return "", rpc.Errorf(http.StatusUnauthorized, "this needs a bearer token, or a client's certificate")
	}
	if principal, err = n.options.CheckToken(r.Context(), strings.TrimSpace(token)); err != nil {
		return "", rpc.Errorf(http.StatusUnauthorized, "the token is not accepted")
	}
	return principal, nil
}

// only serves callers that have the role.
func (n *Node) only(role access.Role, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := n.authorize(r, role); err != nil {
			rpc.Fail(w, err)
			return
		}
		if role.Allows(access.Admin) { // their work may be long
			_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // if it is closed, Write says so
		}
		handler.ServeHTTP(w, r)
	})
}

// sameOrigin refuses another origin's page even a GET, for what is costly to serve.
func sameOrigin(handler http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asPost := *r
		asPost.Method = http.MethodPost
		if err := protection.Check(&asPost); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// guardFromBrowsers keeps web pages from using a browser's place on this host, or its certificate.
func (n *Node) guardFromBrowsers(handler http.Handler) http.Handler {
	handler = http.NewCrossOriginProtection().Handler(handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A page can point its own name at loopback, and so become of the same origin.
		if n.credentials == nil && !n.config.Insecure && !n.isOurName(r.Host) {
			http.Error(w, "this member is not known by that host name: use its address", http.StatusForbidden)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		handler.ServeHTTP(w, r)
	})
}

func (n *Node) isOurName(hostAndPort string) bool {
	host := hostOf(hostAndPort)
	return host == "localhost" || net.ParseIP(host) != nil || host == hostOf(n.config.Members[n.config.ID]) ||
		slices.ContainsFunc(n.addresses(), func(address string) bool { return hostOf(address) == host })
}

func hostOf(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }
