package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/registry/schema"
)

func (r *rig) run(program string, args ...string) {
	r.Helper()
	if output, err := exec.CommandContext(r.ctx, program, args...).CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// configureLight4j writes the client's configuration, as docs/registry.md gives it.
func (r *rig) configureLight4j(address, token string) {
	_, port, _ := net.SplitHostPort(address)
	for name, content := range map[string]string{
		"portal-registry.yml": fmt.Sprintf("portalUrl: https://localhost:%s\nportalToken: %s\nttlCheck: true\nhttpCheck: false\n"+
			"checkInterval: 600000\nderegisterAfter: 600000\n", port, token),
		"values.yml": "client.tlsVersion: TLSv1.3\nclient.trustStore: client.truststore\nclient.trustStorePass: password\n",
	} {
		r.check(os.WriteFile(r.path(name), []byte(content), 0o600))
	}
}

func TestLight4jsOwnClientWorksAcrossALeadersDeath(t *testing.T) {
	need(t, "javac") // java runs a source file only if it is part of a JDK
	java, keytool, maven := need(t, "java"), need(t, "keytool"), need(t, "mvn")
	r := newRig(t)
	r.run(maven, "-B", "-q", "-f", "testdata/light4j/pom.xml", "dependency:build-classpath", "-Dmdep.outputFile="+r.path("classpath"))
	classpath, err := os.ReadFile(r.path("classpath"))
	r.check(err)
	r.dev("--tls", r.path("certs")).kill() // for its certificates
	r.run(keytool, "-importcert", "-noprompt", "-file", r.path("certs/ca.pem"), "-keystore", r.path("client.truststore"), "-storepass", "password")
	token := r.issuer()(jwt.MapClaims{"scope": []string{"portal.r", "portal.w"}})
	r.nodes("--tls", r.path("certs/member-dev.pem"), "--jwt-key", r.path("jwt.pem"), "--anonymous", "socket")

	// The client knows one member, so that must be one that survives.
	asClient := client.WithTLS(r.path("certs/client-dev.pem"))
	follower := r.leader(asClient)%3 + 1
	r.configureLight4j(r.members.Address(follower), token)
	driver := r.start(exec.CommandContext(r.ctx, java, "-XX:TieredStopAtLevel=1", "-cp", string(classpath),
		"-Djdk.tls.client.useCompatibilityMode=false", // or its socket's TLS 1.3 handshake stalls
		"-Dlight-4j-config-dir="+r.dir, "testdata/light4j/Driver.java"))
	do := func(line string) string {
		t.Helper()
		fmt.Fprintln(driver.input, line)
		return r.awaitLine(driver, "done:")
	}
	// While its list is not empty the client asks nobody, so only a push can change it.
	await := func(want string) {
		t.Helper()
		for got := do("discover"); got != want; got = do("discover") {
			r.pause(fmt.Sprintf("%q in place of %q", want, got))
		}
	}
	const orders = "com.example.orders-1.0.0"
	// An unlisted instance is listed again only by a heartbeat, which the client sends as it is switched on.
	c, err := client.Dial(r.ctx, r.addresses, asClient)
	r.check(err)
	defer func() { _ = c.Close() }()
	unlist := func(address string) {
		t.Helper()
		beat := schema.Heartbeat{ID: orders + "|uat:" + address + ":8443", Pass: new(false)}
		_, err := c.Call(r.ctx, schema.Encode(schema.Command{Heartbeat: &beat}))
		r.check(err)
	}

	do("register 127.0.0.2")
	subscribed := time.Now()
	do("subscribe") // and then a lookup, as in light-4j's own LightCluster
	await("127.0.0.2")
	do("register 0:0:0:0:0:0:0:1")
	await("127.0.0.2 0:0:0:0:0:0:0:1")
	if waited := time.Since(subscribed); waited < 2*time.Second { // a slow machine only makes it longer
		t.Fatalf("its first push came within %v, so it was not held, and could have met the lookup", waited)
	}
	unlist("::1")
	await("127.0.0.2")
	do("heartbeats-on")
	await("127.0.0.2 0:0:0:0:0:0:0:1")

	// The client's own periodic heartbeats must now outlast a silent instance that has the same TTL and a later start.
	shorten := func(serviceID string) {
		t.Helper()
		_, err := c.Call(r.ctx, schema.Encode(schema.Command{Register: &schema.Registration{
			ServiceID: serviceID, Tag: "uat", Check: schema.Check{Interval: 14_000},
			Protocol: "https", Address: "127.0.0.2", Port: 8443,
		}}))
		r.check(err)
	}
	entry := func(serviceID string) schema.Entry {
		t.Helper()
		answer, err := c.Query(r.ctx, schema.Encode(schema.Query{Entries: schema.NewKey(serviceID, "uat")}))
		r.check(err)
		var entries []schema.Entry
		r.check(json.Unmarshal(answer, &entries))
		return entries[0]
	}
	shorten(orders)
	before := entry(orders)
	r.killLeaderOtherThan(follower, asClient)
	shorten("silent")
	for entry("silent").Health == schema.Passing {
		r.pause("the silent instance to expire")
	}
	if after := entry(orders); after.Check.Interval != 14_000 || after.Health != schema.Passing || !after.Since.Equal(before.Since) {
		t.Fatalf("its heartbeats did not keep it passing: %s", schema.Encode(after))
	}

	do("register 127.0.0.3")
	await("127.0.0.2 127.0.0.3 0:0:0:0:0:0:0:1")
	do("unregister 127.0.0.2")
	await("127.0.0.3 0:0:0:0:0:0:0:1")
	do("heartbeats-off") // which sends heartbeats that fail
	await("")
	do("heartbeats-on")
	await("127.0.0.3 0:0:0:0:0:0:0:1")
}

// killLeaderOtherThan pauses the spared member, if an election has made it the leader, until another leads.
func (r *rig) killLeaderOtherThan(spared uint64, option client.DialOption) {
	leader := r.leader(option)
	if leader == spared {
		r.members.Signal(syscall.SIGSTOP, spared)
		leader = r.leader(option)
		r.members.Signal(syscall.SIGCONT, spared)
	}
	r.members.Kill(leader)
}
