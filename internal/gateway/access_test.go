package gateway_test

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

const watchNews = "/lockstep/watch?topic=news"

// namesAsTokens accepts "I am NAME".
var namesAsTokens = cluster.WithTokenCheck(func(_ context.Context, token string) (string, error) {
	if name, ok := strings.CutPrefix(token, "I am "); ok {
		return name, nil
	}
	return "", errors.New("unknown")
})

// mirror tells callers their principals.
type mirror struct{ testservice.Script }

func (*mirror) OnSessionMessage(_ service.Cluster, from service.Session, _ []byte) ([]byte, error) {
	return []byte(from.Principal()), nil
}

func (*mirror) OnQuery(_ service.View, from service.Caller, _ []byte) ([]byte, error) {
	return []byte(from.Principal()), nil
}

// secured starts a mirror under TLS. as returns a caller with a certificate, or with none for the zero identity.
func secured(t *testing.T, options ...cluster.Option) (as func(access.Identity) caller) {
	t.Helper()
	t.Parallel()
	cert, key, err := access.NewAuthority()
	check(t, err)
	authority, err := access.ParseAuthority(cert, key)
	check(t, err)
	issue := func(identity access.Identity) string {
		content, path := cert, filepath.Join(t.TempDir(), "tls.pem")
		if identity.Name != "" {
			content, err = authority.Issue(identity, nil, time.Hour)
		}
		check(t, errors.Join(err, os.WriteFile(path, content, 0o600)))
		return path
	}
	nodes := testnodes.New(t, 1, cluster.Config{TLS: issue(access.Identity{Role: access.Member, Name: "member"})})
	nodes.NewService, nodes.Options = func() service.ClusteredService { return &mirror{} }, options
	nodes.Start(1)
	return func(identity access.Identity) caller {
		credentials, err := access.Load(issue(identity))
		check(t, err)
		c := callerOf(t, nodes, 1)
		c.base, c.client.Transport.(*http.Transport).TLSClientConfig = "https://"+nodes.Addresses[0], credentials.Dialer()
		return c
	}
}

func expectPrincipal(t *testing.T, c caller, name string) {
	t.Helper()
	expect(t, c.with("Idempotency-Key", "the same for all").call(""), "200 "+name)
	expect(t, c.query(""), "200 "+name)
	expect(t, c.stale(""), "200 "+name)
	expect(t, c.watch("news", "who").next(), "text "+name)
	expect(t, c.get("/who"), "200 "+name+" is "+name)
}

func expectRefusal(t *testing.T, c caller, want string) {
	t.Helper()
	for _, got := range []answer{c.call("add 1"), c.query("total"), c.stale("total"), c.handshake(watchNews), c.get("/who"), c.handshake("/echo")} {
		expect(t, got, want)
	}
}

func TestUnderTLSOnlyACertificateWithARoleGetsIn(t *testing.T) {
	as := secured(t, testRoutes)
	ada, stranger := as(access.Identity{Role: access.Client, Name: "ada"}), as(access.Identity{})
	expectPrincipal(t, ada, "ada")
	expectPrincipal(t, as(access.Identity{Role: access.Client, Name: "grace"}).with("Lockstep-Principal", "ada").with("Lockstep-From", "1"), "grace")
	expectRefusal(t, stranger, "401 UNAUTHENTICATED")
	expectRefusal(t, stranger.with("Authorization", "Bearer I am ada"), "401 UNAUTHENTICATED")
	expectRefusal(t, as(access.Identity{Role: "guest", Name: "eve"}), "403 FORBIDDEN")
	expectRefusal(t, ada.with("Origin", strings.Replace(ada.base, "https", "http", 1)).with("Sec-Fetch-Site", "cross-site"), "403 ...")

	expect(t, stranger.get("/page"), "200 "+ada.base)
	expect(t, stranger.get("/anyone"), "200  is ")
	expect(t, ada.get("/anyone"), "200  is ")
}

func TestATokenGetsInByHeaderOrAsASubprotocol(t *testing.T) {
	c := secured(t, namesAsTokens, testRoutes)(access.Identity{})
	expectPrincipal(t, c.with("Authorization", "Bearer I am ada"), "ada")
	expectRefusal(t, c, "401 UNAUTHENTICATED")
	expectRefusal(t, c.with("Authorization", "Bearer let me in"), "401 UNAUTHENTICATED")

	offer := func(token string) string { return "bearer." + base64.RawURLEncoding.EncodeToString([]byte(token)) }
	s := c.open(watchNews, offer("I am grace"), "lockstep")
	testnodes.Equal(t, s.Subprotocol(), "lockstep")
	expect(t, s.say(websocket.MessageText, "who").next(), "text grace")
	expect(t, c.handshake(watchNews, "lockstep", offer("let me in")), "401 UNAUTHENTICATED")
}

func TestAnotherOriginsPageAndAReboundNameAreRefused(t *testing.T) {
	c := alone(t, cluster.Config{}, testRoutes)
	for _, origin := range []string{"http://elsewhere.example", "http://127.0.0.1:1", "http://localhost:1", "null"} {
		page := c.with("Origin", origin)
		expectRefusal(t, page, "403 ...")
		expectRefusal(t, page.with("Sec-Fetch-Site", "same-site"), "403 ...")
		preflight := page.with("Access-Control-Request-Method", "POST").send(http.MethodOptions, "/lockstep/call", nil)
		testnodes.Equal(t, expect(t, preflight, "403 FORBIDDEN").header.Get("Access-Control-Allow-Origin"), "")
	}
	rebound := c.with("Host", "rebound.example").with("Origin", "http://rebound.example").with("Sec-Fetch-Site", "same-origin")
	expectRefusal(t, rebound, "403 this member is not known by that host name...")
	expect(t, rebound.get("/page"), "403 ...")
	expect(t, c.with("Origin", c.base).query("total"), "200 0")
}

func TestAnotherMembersPageMayUseTheGatewayButNotAdminister(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 2, cluster.Config{})
	for _, origin := range []string{"http://" + nodes.Addresses[1], "http://" + strings.Replace(nodes.Addresses[1], "127.0.0.1", "localhost", 1)} {
		page := callerOf(t, nodes, 1).with("Origin", origin).with("Sec-Fetch-Site", "same-site")
		asking := page.with("Access-Control-Request-Method", "POST").with("Access-Control-Request-Headers", "idempotency-key")
		preflight := expect(t, asking.send(http.MethodOptions, "/lockstep/call", nil), "204 ")
		testnodes.Equal(t, preflight.header.Get("Access-Control-Allow-Headers"), "idempotency-key")
		testnodes.Equal(t, expect(t, page.call("echo hi"), "200 hi").header.Get("Access-Control-Allow-Origin"), origin)
		expect(t, page.watch("news", "echo hi").next(), "text hi")
		expect(t, page.post("/lockstep/admin/suspend", ""), "403 ...")
	}
}
