package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/route"
	"github.com/lockstep/lockstep/service"
)

const (
	codeTooLarge       = "TOO_LARGE"
	codeForbidden      = "FORBIDDEN"
	codeOutcomeUnknown = "OUTCOME_UNKNOWN"
)

var errStopping = route.Errorf(http.StatusServiceUnavailable, "STOPPING", "this member is stopping: try another")

func busy(limit int, what string) error {
	return route.Errorf(http.StatusTooManyRequests, "BUSY", "this member has its limit of %d %s: try later, or another member", limit, what)
}

func refusedAccess(err error) error {
	if rpc.StatusOf(err) == http.StatusUnauthorized {
		return route.Errorf(http.StatusUnauthorized, "UNAUTHENTICATED", "%v", err)
	}
	return route.Errorf(http.StatusForbidden, codeForbidden, "%v", err)
}

// clientFailures is searched in order, so a cause comes before the outcome that wraps it.
var clientFailures = []struct {
	err    error
	status int
	code   string
}{
	{client.ErrOutcomeUnknown, http.StatusGatewayTimeout, codeOutcomeUnknown},
	{client.ErrKeyReused, http.StatusConflict, "KEY_REUSED"},
	{client.ErrTooLarge, http.StatusRequestEntityTooLarge, codeTooLarge},
	{client.ErrDiskFull, http.StatusServiceUnavailable, "DISK_FULL"},
	{client.ErrNotSent, http.StatusServiceUnavailable, "NOT_SENT"},
	{client.ErrLagged, http.StatusGone, "LAGGED"},
	{client.ErrUnsubscribed, http.StatusGone, "UNSUBSCRIBED"},
	{context.DeadlineExceeded, http.StatusGatewayTimeout, codeOutcomeUnknown},
	{context.Canceled, http.StatusGatewayTimeout, codeOutcomeUnknown},
}

// explain says what the caller is told of an error.
func (g *Gateway) explain(r *http.Request, err error) *route.Error {
	if failure, ok := errors.AsType[*route.Error](err); ok && failure.Status >= 400 && failure.Status < 600 {
		return failure
	}
	if rejection, ok := errors.AsType[*service.Error](err); ok {
		return &route.Error{Status: http.StatusUnprocessableEntity, Code: rejection.Code, Message: rejection.Error()}
	}
	for _, known := range clientFailures {
		if errors.Is(err, known.err) {
			return &route.Error{Status: known.status, Code: known.code, Message: err.Error()}
		}
	}
	if _, ended := errors.AsType[*client.SessionEndedError](err); ended {
		return &route.Error{Status: http.StatusGone, Code: "SESSION_ENDED", Message: err.Error()}
	}
	g.config.Log.Error().Err(err).Str("route", r.Pattern).Msg("a route's handler failed")
	return &route.Error{Status: http.StatusInternalServerError, Code: "INTERNAL", Message: "the handler failed; the member's log says why"}
}

func (g *Gateway) fail(w http.ResponseWriter, r *http.Request, err error) {
	failure, header := g.explain(r, err), w.Header()
	switch failure.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	}
	if errors.Is(err, errStopping) {
		header.Set("Connection", "close") // or the caller's next request might meet the port's closing
	}
	header.Set("Content-Type", "application/json")
	w.WriteHeader(failure.Status)
	_ = json.NewEncoder(w).Encode(map[string]*route.Error{"error": failure}) // it fails only if the caller has gone
}
