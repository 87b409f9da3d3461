package main

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

func TestTheRESTAPI(t *testing.T) {
	r := newRig(t)
	r.dev("--probe-networks", "127.0.0.1/32")
	const valid = `{"serviceId":"a+b","tag":"uat","protocol":"http","address":"127.0.0.2","port":80,"metadata":{"zone":"b"},"check":` + lasting
	const list = `[{"protocol":"http","address":"127.0.0.2","port":80,"metadata":{"zone":"b"}}]`
	r.expect(r.send("POST", "/services", valid+"}"), `200 {"known":false}`)
	for _, address := range r.addresses {
		r.base = "http://" + address
		r.expect(r.send("GET", "/services/lookup?serviceId=a+b&tag=uat", ""), "200 "+list)
		r.awaitAnswer("/services/lookup?serviceId=a+b&tag=uat&consistency=stale", "200 "+list)
		r.expect(r.send("GET", "/services/lookup?serviceId=a+b", ""), "200 []")
		r.expect(r.send("GET", "/services", ""), `200 {"a+b|uat":`+list+"}")
		r.expect(r.send("PUT", "/services/check", `{"id":"a+b|uat:127.0.0.2:80","pass":true,"checkInterval":10000}`), `200 {"known":true}`)
	}
	r.expect(r.send("PUT", "/services/check", `{"id":"nobody:a:80","pass":true}`), `200 {"known":false}`)
	r.deregister("nobody", "a")

	for change, field := range map[string]string{
		`"serviceId":""`: "serviceId", `"serviceId":"a|b"`: "serviceId", `"tag":"a b"`: "tag", `"protocol":"HTTP://"`: "protocol",
		`"address":"a/b"`: "address", `"address":"a:80"`: "address", `"port":"80"`: "port", `"port":65536`: "port", `"check":[]`: "check",
		`"check":{"interval":1}`: "check.interval", `"check":{"interval":1.5}`: "check.interval", `"check":{"id":"x"}`: "check.id",
		`"check":{"healthPath":"@a/"}`: "check.healthPath", `"check":{"healthPath":"/","interval":1000}`: "address", `"metadata":{"a":1}`: "metadata.a",
		`"check":{"failuresBeforeCritical":-1}`: "check.failuresBeforeCritical", `"metadata":{"a":"` + strings.Repeat("x", 1024) + `"}`: "metadata",
		`"address":"999.1.1.1"`: "address", `nonsense`: "the body",
	} {
		r.expect(r.send("POST", "/services", valid+","+change+"}"), "400 ", `"message":"`+field+" ")
	}
	r.expect(r.send("POST", "/services", valid+strings.Repeat(" ", schema.MaxRequestSize)+"}"), "413 ")
	r.expect(r.send("PUT", "/services/check", `{"id":"a:b:1"}`), "400 ", "pass is missing")
	r.expect(r.send("DELETE", "/services?serviceId=a&address=b", ""), "400 ", "port is")
	r.expect(r.send("DELETE", "/services?serviceId=a", ""), "400 ", "address is missing")
	for _, id := range []string{"junk", "443", ":", "a:80", "a:b:c"} {
		r.expect(r.send("PUT", "/services/check", `{"id":"`+id+`","pass":true}`), "400 ", `"message":"id is`)
	}
	r.expect(r.send("GET", "/services/lookup", ""), "400 ", "serviceId is missing")
	r.expect(r.send("GET", "/services/lookup?serviceId=a&tag=%", ""), "400 ", "the query is malformed")
	if _, _, err := r.subscribe("a|b").socket.Read(r.ctx); websocket.CloseStatus(err) != 4400 {
		t.Errorf("a malformed subscription: %v", err)
	}

	const keys = 300 // more than a page
	for i := range keys {
		r.expect(r.send("POST", "/services", fmt.Sprintf(`%s,"tag":"%d","metadata":{"a":"%01000d"}}`, valid, i, 0)), "200 ")
	}
	var all map[string][]schema.Instance
	if r.check(json.Unmarshal([]byte(r.send("GET", "/services", "")[4:]), &all)); len(all) != keys+1 {
		t.Errorf("%d keys are listed", len(all))
	}
}

// issuer writes a public key to the file jwt.pem, and signs tokens for it.
func (r *rig) issuer() func(jwt.MapClaims) string {
	public, private, err := ed25519.GenerateKey(nil)
	r.check(err)
	der, err := x509.MarshalPKIXPublicKey(public)
	r.check(err)
	r.check(os.WriteFile(r.path("jwt.pem"), pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), 0o600))
	return func(claims jwt.MapClaims) string {
		if claims["exp"] == nil {
			claims["exp"] = time.Now().Add(time.Hour).Unix()
		}
		token, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(private)
		r.check(err)
		return token
	}
}

func TestScopesHoldOnEveryWayIn(t *testing.T) {
	r := newRig(t)
	stranger, sign := r.issuer(), r.issuer()
	r.dev("--jwt-key", r.path("jwt.pem"), "--jwt-audience", "registry")
	for _, c := range []struct{ token, read, write string }{
		{"", "401 ", "401 "},
		{stranger(jwt.MapClaims{"aud": "registry", "scope": "portal.w"}), "401 ", "401 "},
		{sign(jwt.MapClaims{"aud": "registry", "scope": "portal.w", "exp": 1}), "401 ", "401 "},
		{sign(jwt.MapClaims{"aud": "shop", "scope": "portal.w"}), "401 ", "401 "},
		{sign(jwt.MapClaims{"aud": "registry", "scope": "shop.w"}), "portal.r", "portal.w"},
		{sign(jwt.MapClaims{"aud": "registry", "scope": "shop.w portal.r"}), "200 ", "portal.w"},
		{sign(jwt.MapClaims{"aud": "registry", "scp": []string{"portal.w"}}), "200 ", "200 "},
	} {
		r.token = c.token
		r.expect(r.send("GET", "/services", ""), c.read)
		r.expect(r.send("POST", "/lockstep/query", `{"lookup":"a"}`), c.read)
		r.expect(r.send("DELETE", "/services?serviceId=a&address=b&port=1", ""), c.write)
		r.expect(r.send("POST", "/lockstep/call", `{"deregister":"a b:1"}`), c.write)
	}
	r.token = sign(jwt.MapClaims{"aud": "registry", "scope": "portal.r"})
	r.expect(r.send("POST", "/services", "{}"), "403 ")
	r.token = ""
	r.expect(r.send("GET", "/ws", ""), "401 ")
}

func TestDevUsesTheControllersPort(t *testing.T) {
	r := newRig(t)
	r.expect(r.awaitLine(r.start(r.registry("dev", "--help")), "      --port "), "(default 8438)")
}

func TestWrongFlagsAreRefusedByName(t *testing.T) {
	r := newRig(t)
	for flag, value := range map[string]string{
		"--probe-networks": "127.0.0.1", "--probe-concurrency": "0", "--anonymous": "some", "--jwt-key": r.path("missing"), "--jwt-issuer": "me",
	} {
		p := r.registry("dev", flag, value)
		_, err := p.StdinPipe()
		r.check(err)
		output, err := p.CombinedOutput()
		r.expect(fmt.Sprint(err, string(output)), "exit status 2", strings.Replace(flag, "issuer", "key", 1))
	}
}

func TestAKeyIsRefusedOnAnOpenPortWithoutTLS(t *testing.T) {
	r := newRig(t)
	r.issuer()
	p := r.registry("node", "--id", "1", "--members", "1="+r.addresses[0], "--dir", r.path("1"), "--insecure", "--jwt-key", r.path("jwt.pem"))
	_, err := p.StdinPipe()
	r.check(err)
	output, err := p.CombinedOutput()
	r.expect(fmt.Sprint(err, string(output)), "exit status 2", "--jwt-key with --insecure")
}

func TestAskingForCredentialsNeedsAWayToCheckThem(t *testing.T) {
	r := newRig(t)
	for _, value := range []string{"none", "socket"} {
		p := r.registry("dev", "--anonymous", value)
		_, err := p.StdinPipe()
		r.check(err)
		output, err := p.CombinedOutput()
		r.expect(fmt.Sprint(err, string(output)), "exit status 2", "add --jwt-key or --tls")
	}
}
