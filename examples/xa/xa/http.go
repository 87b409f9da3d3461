package xa

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
)

// Header carries an XID from a caller to a callee.
const Header = "Lockstep-Xid"

type txKey struct{}

// NewContext returns a context whose requests [Transport] makes part of tx.
func NewContext(ctx context.Context, tx *Tx) context.Context {
	return context.WithValue(ctx, txKey{}, tx)
}

// FromContext returns the branch of a request that came through [Manager.Middleware], or nil.
func FromContext(ctx context.Context) *Tx {
	tx, _ := ctx.Value(txKey{}).(*Tx)
	return tx
}

// Transport adds [Header] to each request whose context has a branch.
//
// An error, or a status of 400 or more, dooms the branch. The callee may not have joined,
// or may have voted already, so that a second try would commit its work twice.
type Transport struct {
	// Base sends the requests. Nil means [http.DefaultTransport].
	Base http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	base, tx := t.Base, FromContext(r.Context())
	if base == nil {
		base = http.DefaultTransport
	}
	if tx == nil {
		return base.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	r.Header.Set(Header, tx.XID())
	response, err := base.RoundTrip(r)
	if err != nil {
		_ = tx.fail(fmt.Errorf("xa: a request to %s failed: %w", r.URL.Host, err))
	} else if response.StatusCode >= http.StatusBadRequest {
		_ = tx.fail(fmt.Errorf("xa: %s answered %s", r.URL.Host, response.Status))
	}
	return response, err
}

// Middleware runs each request in a branch of its caller's transaction, which the handler gets
// from [FromContext] and must not end. A request without [Header] is refused.
//
// The response is held in memory. A status of 2xx is sent once the branch has prepared and voted,
// and becomes an error if it cannot. Any other status, or a panic, rolls the transaction back.
func (m *Manager) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		xid := r.Header.Get(Header)
		if xid == "" {
			http.Error(w, "this request must be part of a transaction: it has no "+Header+" header", http.StatusBadRequest)
			return
		}
		tx, err := m.open(r.Context(), protocol.Request{Op: protocol.OpBranch, XID: protocol.XID(xid), Awaited: true})
		if err != nil {
			http.Error(w, err.Error(), refusalStatus(err))
			return
		}
		defer tx.Rollback(r.Context())
		held := &heldResponse{header: http.Header{}}
		next.ServeHTTP(held, r.WithContext(NewContext(r.Context(), tx)))
		held.WriteHeader(http.StatusOK)
		if held.status >= http.StatusMultipleChoices {
			tx.Rollback(r.Context())
		} else if _, err := tx.Prepare(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		maps.Copy(w.Header(), held.header)
		w.WriteHeader(held.status)
		_, _ = held.body.WriteTo(w) // a caller that does not hear rolls back
	})
}

func refusalStatus(err error) int {
	switch service.CodeOf(err) {
	case protocol.CodeBadRequest:
		return http.StatusBadRequest
	case protocol.CodeUnknown, protocol.CodeWrongState:
		return http.StatusConflict
	default:
		return http.StatusServiceUnavailable
	}
}

type heldResponse struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (h *heldResponse) Header() http.Header { return h.header }

func (h *heldResponse) WriteHeader(status int) {
	if h.status == 0 && status >= http.StatusOK {
		h.status = status
	}
}

func (h *heldResponse) Write(p []byte) (int, error) {
	h.WriteHeader(http.StatusOK)
	return h.body.Write(p)
}
