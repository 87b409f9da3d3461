package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

const (
	timeout       = 2 * time.Second
	maxHeaderSize = 16 << 10
)

// getter makes probes. It uses transports and no client, so it follows no redirect, and it has no proxy.
type getter struct {
	verifying, trusting *http.Transport
	turns               chan struct{} // holds a token for each probe in progress
}

func newGetter(networks Networks, concurrency int) *getter {
	transport := func(skipVerify bool) *http.Transport {
		return &http.Transport{
			DialContext:            (&net.Dialer{Control: networks.control, Timeout: timeout}).DialContext,
			TLSClientConfig:        &tls.Config{InsecureSkipVerify: skipVerify},
			TLSHandshakeTimeout:    timeout,
			DisableKeepAlives:      true,
			MaxResponseHeaderBytes: maxHeaderSize,
		}
	}
	return &getter{verifying: transport(false), trusting: transport(true), turns: make(chan struct{}, concurrency)}
}

// get returns why the instance is not healthy. The time spent waiting for a turn does not count against it.
func (g *getter) get(ctx context.Context, r *schema.Registration) error {
	select {
	case g.turns <- struct{}{}:
		defer func() { <-g.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	host := net.JoinHostPort(strings.Trim(r.Address, "[]"), strconv.Itoa(r.Port))
	path := r.Check.HealthPath + (&url.URL{Path: r.ServiceID}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.Protocol+"://"+host+path, nil)
	if err != nil {
		return err
	}
	transport := g.verifying
	if r.Check.TLSSkipVerify {
		transport = g.trusting
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return explain(ctx, err)
	}
	_ = response.Body.Close() // only the status counts
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered with the status %d", response.StatusCode)
	}
	return nil
}

// explain leaves out what the other end sent, which some errors quote and readers of the registry must not see.
func explain(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unnamed := errors.AsType[*net.DNSError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errNotAllowed):
		return errNotAllowed
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case untrusted:
		return errors.New("its certificate is not trusted")
	case unnamed:
		return errors.New("its name does not resolve")
	case network != nil:
		return network.Err
	default:
		return errors.New("it gave no answer in the protocol that it registered")
	}
}
