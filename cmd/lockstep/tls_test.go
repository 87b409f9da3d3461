package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/testload"
)

func TestUnderTLSOnlyAnAdminMayUseTheTool(t *testing.T) {
	t.Parallel()
	r, dir, foreign := newRig(t, 3), t.TempDir(), t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name+".pem") }
	start := func(id int) {
		r.Env = []string{"LOCKSTEP_TLS=" + file(fmt.Sprint("member-", id))}
		r.start(id)
	}
	r.launch("certs", dir, "--members", r.Members(), "--admin", "ann", "--client", "shop").ends(0)
	r.launch("certs", foreign, "--admin", "ann").ends(0)
	for _, id := range r.IDs() {
		start(id)
	}
	load, admin := testload.Start(t, r.Addresses[0], client.WithTLS(file("client-shop"))), "--tls="+file("admin-ann")

	r.launch("suspend").ends(1, `speaks TLS: give --tls`)
	r.launch("suspend", "--tls", file("client-shop")).ends(1, `needs the role admin, and the certificate has the role "client"`)
	r.launch("backup", filepath.Join(dir, "refused"), "--tls", file("client-shop")).ends(1, `needs the role admin`)
	r.launch("suspend", "--tls", file("ca")).ends(1, `needs a certificate with the role admin`)
	r.launch("suspend", "--tls", filepath.Join(foreign, "admin-ann.pem")).ends(1, `a certificate of this cluster`)
	r.launch("backup", filepath.Join(dir, "backup"), admin).ends(0)

	id := r.Grow()
	r.launch("certs", dir, "--members", r.at(id)).ends(0, `ca.pem +kept`, `member-4.pem +made`)
	adding := r.launch("member", "add", r.at(id), admin)
	adding.await(` --tls member-4.pem\n`)
	start(id)
	adding.ends(0)

	// A client that checks host names, as curl does, accepts a member, and sees it renewed without a restart.
	authority, err := os.ReadFile(file("ca"))
	r.check(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	served := func(host string) *x509.Certificate {
		conn, err := tls.Dial("tcp", r.Addresses[0], &tls.Config{RootCAs: roots, ServerName: host})
		r.check(err)
		defer func() { _ = conn.Close() }()
		return conn.ConnectionState().PeerCertificates[0]
	}
	old := served("127.0.0.1")
	r.launch("certs", dir, "--renew").ends(0, `member-1.pem +renewed`, `client-shop.pem +renewed`)
	r.eventually("the member serves its new certificate", func() bool { return !served("localhost").Equal(old) })

	// Other tools can put anything into a name.
	key, err := os.ReadFile(filepath.Join(dir, "ca.key"))
	r.check(err)
	signer, err := access.ParseAuthority(authority, key)
	r.check(err)
	odd, err := signer.Issue(access.Identity{Role: access.Client, Name: "\x1b[2J\u009b0m\u202e\nx"}, nil, patience)
	r.check(err)
	r.check(os.WriteFile(file("odd"), odd, 0o600))
	c, err := client.Dial(r.ctx, r.Addresses, client.WithTLS(file("odd")))
	r.check(err)
	output := r.launch("sessions", admin).ends(0, ` shop `, ` \\x1b\[2J\\u009b0m\\u202e\\nx `).output() + r.launch("sessions", "--json", admin).ends(0).output()
	if strings.ContainsAny(output, "\x1b\u009b\u202e") {
		t.Fatalf("a principal reached the terminal unescaped: %q", output)
	}
	r.check(c.Close())
	load.Finish(r.Addresses)
}

func TestTLSAgainstAPlainClusterIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, 1), t.TempDir()
	r.start(1)
	r.launch("certs", dir, "--admin", "ann").ends(0)
	r.launch("status", "--tls", filepath.Join(dir, "admin-ann.pem")).ends(1, `does not speak TLS: leave out --tls`)
}
