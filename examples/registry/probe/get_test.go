package probe

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

func TestAProbeChecksCertificatesUnlessToldNotToAndWaitsForItsTurn(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	g := newGetter(Networks{netip.MustParsePrefix("127.0.0.1/32")}, 1)
	r := &schema.Registration{
		ServiceID: "orders", Check: schema.Check{HealthPath: "/"},
		Protocol: "https", Address: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port,
	}
	if err := g.get(t.Context(), r); err == nil || err.Error() != "its certificate is not trusted" {
		t.Errorf("with verification: %v", err)
	}
	r.Check.TLSSkipVerify = true
	if err := g.get(t.Context(), r); err != nil {
		t.Errorf("without: %v", err)
	}

	g.turns <- struct{}{}
	ctx, cancel := context.WithTimeout(t.Context(), timeout/20)
	defer cancel()
	if err := g.get(ctx, r); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no turn free: %v", err)
	}
}
