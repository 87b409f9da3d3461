package cluster_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

const secretToken = "opensesame"

type whoAmI struct{ testservice.Script }

func (*whoAmI) OnSessionMessage(_ service.Cluster, s service.Session, _ []byte) ([]byte, error) {
	return []byte(s.Principal()), nil
}

func (*whoAmI) OnQuery(_ service.View, from service.Caller, _ []byte) ([]byte, error) {
	return []byte(from.Principal()), nil
}

func checkToken(_ context.Context, token string) (string, error) {
	if token != secretToken {
		return "", errors.New("unknown token " + token)
	}
	return "bearer", nil
}

func withToken(token string) client.DialOption {
	return client.WithToken(func() string { return token })
}

// issuer writes certificates. The role "" gets only the authority's.
type issuer func(role access.Role, name string) (path string)

func newIssuer(t *testing.T) issuer {
	cert, key, err := access.NewAuthority()
	testnodes.Equal(t, err, nil)
	authority, err := access.ParseAuthority(cert, key)
	testnodes.Equal(t, err, nil)
	return func(role access.Role, name string) string {
		path, content := filepath.Join(t.TempDir(), "cert.pem"), cert
		if role != "" {
			content, err = authority.Issue(access.Identity{Role: role, Name: name}, nil, 365*24*time.Hour)
		}
		testnodes.Equal(t, errors.Join(err, os.WriteFile(path, content, 0o600)), nil)
		return path
	}
}

func secureCluster(t *testing.T, members int) (*testnodes.Cluster, issuer) {
	t.Parallel()
	issue := newIssuer(t)
	nodes := testnodes.New(t, members, cluster.Config{TLS: issue(access.Member, "member")})
	nodes.NewService = func() service.ClusteredService { return &whoAmI{} }
	nodes.Options = []cluster.Option{cluster.WithTokenCheck(checkToken)}
	nodes.Start(nodes.IDs()...)
	return nodes, issue
}

func dialer(t *testing.T, path string) *tls.Config {
	credentials, err := access.Load(path)
	testnodes.Equal(t, err, nil)
	return credentials.Dialer()
}

func TestAPrincipalReachesTheServiceFromACertificateOrAToken(t *testing.T) {
	nodes, issue := secureCluster(t, 3)
	alice, bearer := nodes.Dial(client.WithTLS(issue(access.Client, "alice"))), nodes.Dial(client.WithTLS(issue("", "")), withToken(secretToken))
	for id := 1; id <= 2; id++ { // through a handover, if one of these leads
		testnodes.Equal(t, alice.Do(strings.Repeat("large", 100_000))+alice.Ask("")+alice.Ask("", client.Stale()), "alicealicealice")
		testnodes.Equal(t, bearer.Do("")+bearer.Ask(""), "bearerbearer")
		nodes.Stop(id)
		nodes.Start(id)
	}
}

func TestAClientThatIsNotAdmittedIsToldWhyAndNoSecretIsKept(t *testing.T) {
	nodes, issue := secureCluster(t, 1)
	nodes.Dial(client.WithTLS(issue("", "")), withToken(secretToken)).Do("")
	trusting, _ := os.ReadFile(issue("", ""))
	stranger := newIssuer(t)(access.Client, "mallory")
	foreign, _ := os.ReadFile(stranger)
	trustingStranger := filepath.Join(t.TempDir(), "both.pem")
	testnodes.Equal(t, os.WriteFile(trustingStranger, append(foreign, trusting...), 0o600), nil)

	for want, options := range map[string][]client.DialOption{
		"it speaks TLS":                 nil,
		"needs a bearer token":          {client.WithTLS(issue("", ""))},
		"the token is not accepted":     {client.WithTLS(issue("", "")), withToken("wrong" + secretToken)},
		"not that of a member under":    {client.WithTLS(stranger)},
		"it refuses our certificate":    {client.WithTLS(trustingStranger)},
		`certificate has the role \"\"`: {client.WithTLS(issue("guest", "guest"))},
		"cannot read the certificates":  {client.WithTLS("missing.pem")},
	} {
		if _, err := client.Dial(nodes.Ctx, nodes.Addresses, options...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secretToken) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	nodes.Stop(1)
	testnodes.Equal(t, strings.Contains(nodes.Log(), secretToken), false)
	testnodes.Equal(t, filepath.Walk(nodes.Configs[0].Dir, func(path string, info fs.FileInfo, err error) error {
		content, _ := os.ReadFile(path) // a directory has none
		if path != nodes.Configs[0].Dir && info.Mode().Perm()&0o077 != 0 || strings.Contains(string(content), secretToken) {
			t.Errorf("%s has the mode %v, or holds the token", path, info.Mode())
		}
		return err
	}), nil)
}

func TestEachRoleReachesOnlyWhatItNeeds(t *testing.T) {
	nodes, issue := secureCluster(t, 1)
	nodes.Dial(client.WithTLS(issue(access.Client, "alice")))
	address := nodes.Addresses[0]
	cluster, err := admin.Status.Call(nodes.Ctx, rpc.NewClient(dialer(t, issue(access.Admin, "root"))), address, rpc.None{})
	testnodes.Equal(t, err, nil)

	for _, role := range []access.Role{"", access.Client, access.Admin, access.Member} {
		config := dialer(t, issue(role, "someone"))
		caller := rpc.NewClient(config)
		defer caller.Close()
		for route, needed := range map[string]access.Role{
			"GET /healthz": "", "GET /readyz": "", "GET /metrics": access.Client,
			"GET /lockstep/status": access.Admin, "GET /debug/pprof/heap": access.Admin, "GET " + admin.BackupPath: access.Admin,
			admin.Status.Pattern(): access.Admin, admin.Resume.Pattern(): access.Admin, admin.ChangeMembers.Pattern(): access.Admin,
			"POST /lockstep/member/exchange": access.Member, "POST /lockstep/member/state": access.Member, "POST /lockstep/member/catch-up": access.Member,
		} {
			method, path, _ := strings.Cut(route, " ")
			body, err := caller.Send(nodes.Ctx, method, address, path, nil)
			if err == nil {
				_ = body.Close()
			}
			if status := rpc.StatusOf(err); role.Allows(needed) == (status == http.StatusUnauthorized || status == http.StatusForbidden) || err != nil && status == 0 {
				t.Errorf("%s as %q: %v", route, role, err)
			}
		}
		// A token adds nothing here.
		for _, request := range []conn.Request{
			{Endpoint: conn.RaftMessages, From: 2, Replica: 1}, {Endpoint: conn.RaftSnapshot, From: 2, Replica: 1}, {Endpoint: conn.Session, From: 2, Principal: "alice"},
		} {
			request.ClusterID, request.Token = cluster.ClusterID, secretToken
			socket, _, err := conn.Dial(nodes.Ctx, address, config, request)
			if err == nil {
				_ = socket.Close()
			}
			if (role == access.Member) != (err == nil) || err != nil && !strings.Contains(err.Error(), "role member") {
				t.Errorf("%+v as %q: %v", request, role, err)
			}
		}
	}
}

func TestOnlyAMembersCertificateMakesAMemberAndOnlyByTLS13(t *testing.T) {
	nodes, issue := secureCluster(t, 1)
	config := dialer(t, issue(access.Admin, "root"))
	config.MinVersion, config.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	if _, err := admin.Status.Call(nodes.Ctx, rpc.NewClient(config), nodes.Addresses[0], rpc.None{}); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Fatalf("TLS 1.2: %v", err)
	}
	nodes.Stop(1)
	nodes.Configs[0].TLS = issue(access.Admin, "root")
	node, err := nodes.TryStart(1)
	expectRefusal(t, node, err, "not a member's certificate")
}

func TestCertificatesAreReloadedAndABadFileRaisesAnAlarm(t *testing.T) {
	nodes, issue := secureCluster(t, 1)
	path, old := nodes.Configs[0].TLS, issue(access.Admin, "root")
	alarms := func(certificate string) (string, error) {
		caller := rpc.NewClient(dialer(t, certificate))
		defer caller.Close()
		cluster, err := admin.Status.Call(nodes.Ctx, caller, nodes.Addresses[0], rpc.None{})
		if err != nil {
			return "", err
		}
		return strings.Join(cluster.Members[0].Status.Alarms, ""), nil
	}
	testnodes.Equal(t, os.WriteFile(path, []byte("half written"), 0o600), nil)
	nodes.Eventually("the alarm is raised under the old certificate", func() bool {
		raised, _ := alarms(old)
		return strings.Contains(raised, "cannot be reloaded")
	})
	other := newIssuer(t)
	install := func(paths ...string) {
		var content []byte
		for _, part := range paths {
			read, _ := os.ReadFile(part)
			content = append(content, read...)
		}
		testnodes.Equal(t, errors.Join(os.WriteFile(path+".new", content, 0o600), os.Rename(path+".new", path)), nil)
	}
	install(other(access.Member, "member"))
	nodes.Eventually("a stranger's file is refused", func() bool {
		raised, _ := alarms(old)
		return strings.Contains(raised, "did not trust before")
	})
	install(issue(access.Member, "member"), other("", ""))
	nodes.Eventually("both authorities are trusted", func() bool {
		raised, err := alarms(old)
		return err == nil && raised == ""
	})
	install(other(access.Member, "member"))
	nodes.Eventually("only the new authority counts", func() bool {
		raised, err := alarms(other(access.Admin, "root"))
		_, oldErr := alarms(old)
		return err == nil && raised == "" && oldErr != nil
	})
}

func TestAnotherOriginsPageCannotDriveAPlainMember(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	nodes.Dial()
	for _, route := range []string{admin.Suspend.Pattern(), "GET " + admin.BackupPath, "POST /lockstep/member/exchange", "GET /debug/pprof/heap"} {
		for name, value := range map[string]string{"Origin": "http://localhost:1", "Sec-Fetch-Site": "same-site", "Host": "rebound.example"} {
			method, path, _ := strings.Cut(route, " ")
			request, _ := http.NewRequestWithContext(nodes.Ctx, method, "http://"+nodes.Addresses[0]+path, nil)
			if request.Header.Set(name, value); name == "Host" {
				request.Host = value
			}
			response, err := new(http.Transport).RoundTrip(request)
			testnodes.Equal(t, err, nil)
			if _ = response.Body.Close(); response.StatusCode != http.StatusForbidden {
				t.Errorf("%s with %s: %s", route, name, response.Status)
			}
		}
	}
	testnodes.Equal(t, nodes.Status(1).Suspended, false)
}

func TestGroupsAreChangedOnlyByAnAdminAndKnowTheirCallers(t *testing.T) {
	nodes, issue := secureCluster(t, 3)
	root, alice := nodes.Dial(client.WithTLS(issue(access.Admin, "root"))), nodes.Dial(client.WithTLS(issue(access.Client, "alice")))
	bearer := nodes.Dial(client.WithTLS(issue("", "")), withToken(secretToken))
	root.Create("a")
	testnodes.Equal(t, alice.In("a").Do("")+bearer.In("a").Ask(""), "alicebearer")
	testnodes.Equal(t, rpc.StatusOf(alice.Admin().DropGroup(nodes.Ctx, "a")), http.StatusForbidden)
	testnodes.Equal(t, rpc.StatusOf(bearer.Admin().DropGroup(nodes.Ctx, "a")), http.StatusUnauthorized)
	testnodes.Equal(t, root.In("a").Do(""), "root")
}
