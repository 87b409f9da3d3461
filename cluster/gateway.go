package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/gateway"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

func (n *Node) newGateway() (*gateway.Gateway, error) {
	return gateway.New(gateway.Config{
		Authenticate: func(r *http.Request) (string, error) { return n.authorize(r, access.Client) },
		Dial:         n.dialFor,
		QueryStale:   n.queryStale,
		Members:      n.addresses,
		TLS:          n.credentials != nil,
		Connections:  n.port.clients,

		MaxMessageSize: n.config.Limits.MaxMessageSize,
		MaxSessions:    n.config.Limits.MaxSessions,
		MaxStreams:     n.config.Limits.MaxStreams,
		Log:            n.log,
	}, n.options.Mounts)
}

// dialFor opens a session that the service sees as the principal's.
func (n *Node) dialFor(ctx context.Context, principal string) (*client.Client, error) {
	return client.Dial(ctx, n.addresses(), func(o *dial.Options) {
		o.TLS, o.From, o.Principal = n.credentials.Dialer(), n.config.ID, principal
		if m := n.member.Load(); m != nil {
			o.ClusterID = m.clusterID
		}
	})
}

// queryStale fails as a client's Query does. A slow service holds up one goroutine, and no request.
func (n *Node) queryStale(ctx context.Context, principal string, q []byte) ([]byte, error) {
	type result struct {
		answer []byte
		err    error
	}
	done := make(chan result, 1)
	for turn := n.staleReader; ; turn = nil {
		select {
		case turn <- struct{}{}:
			go func() {
				answer, err := n.readStale(principal, q)
				<-n.staleReader
				done <- result{answer, err}
			}()
		case r := <-done:
			return r.answer, r.err
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", client.ErrNotSent, dial.Ended(ctx))
		}
	}
}

func (n *Node) readStale(principal string, q []byte) ([]byte, error) {
	m := n.member.Load()
	if _, refusal := n.vet(n.life, m, conn.Request{Endpoint: conn.StaleQuery}); refusal != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrNotSent, refusal)
	}
	var record []byte
	unsound := m.main.replica.Read(func(state *machine.Machine) {
		if state.Started() {
			record = state.Query(nil, machine.Caller{Name: principal}, q)
		}
	})
	kind, answer, _, err := wire.CutRecord(record)
	switch {
	case unsound != nil || err != nil:
		err = cmp.Or(unsound, errors.New("the member has not applied the start of the log"))
	case kind == wire.Reply:
		return answer, nil
	default:
		if err = wire.DecodeError(kind, answer); service.CodeOf(err) != "" {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: %w", client.ErrNotSent, err)
}
