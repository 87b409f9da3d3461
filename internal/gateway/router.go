package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/sealed"
	"github.com/lockstep/lockstep/route"
)

// The node's paths. Whole trees are kept, so that a later release breaks no service's routes.
var (
	reservedTrees = []string{"/lockstep", "/debug/pprof"}
	reservedPaths = []string{"/healthz", "/readyz", "/metrics"}
)

func isReserved(path string) bool {
	return slices.Contains(reservedPaths, path) || slices.ContainsFunc(reservedTrees, func(tree string) bool {
		rest, found := strings.CutPrefix(path, tree)
		return found && (rest == "" || rest[0] == '/')
	})
}

type authenticator func(*http.Request) (principal string, err error)

// router implements [route.Router].
type router struct {
	sealed.Mark

	gateway      *Gateway
	authenticate authenticator
	faults       *[]error
}

func (r router) Handle(pattern string, handler route.Handler) {
	r.add(pattern, handler != nil, r.gateway.request(r.authenticate, r.gateway.withSession(handler)))
}

func (r router) HandleSocket(pattern string, handler route.SocketHandler) {
	r.add(pattern, handler != nil, r.gateway.socket(r.authenticate, handler))
}

func (r router) HandleStatic(pattern string, handler http.Handler) {
	r.add(pattern, handler != nil, r.gateway.static(handler))
}

func (r router) Anonymous() route.Router {
	r.authenticate = func(*http.Request) (string, error) { return "", nil }
	return r
}

func (r router) Origins() []string { return r.gateway.origins() }

func (r router) add(pattern string, given bool, handler http.Handler) {
	err := errors.New("its handler is nil")
	if given {
		err = register(r.gateway.mux, pattern, handler)
	}
	if r.gateway.mounted = true; err != nil {
		*r.faults = append(*r.faults, fmt.Errorf("cannot add the route %q: %w", pattern, err))
	}
}

func register(mux *http.ServeMux, pattern string, handler http.Handler) (err error) {
	start := strings.IndexByte(pattern, '/')
	if start < 0 || start > 0 && !strings.ContainsAny(pattern[start-1:start], " \t") {
		return errors.New(`write any method and then a path, with no host, as in "GET /things/{id}"`)
	}
	if path, _ := url.PathUnescape(pattern[start:]); isReserved(path) {
		return fmt.Errorf("the node keeps %s and everything under %s for itself: choose another path",
			strings.Join(reservedPaths, ", "), strings.Join(reservedTrees, " and "))
	}
	defer func() { // a mux has no other way to refuse
		if refusal := recover(); refusal != nil {
			err = fmt.Errorf("%v", refusal)
		}
	}()
	mux.Handle(pattern, handler)
	return nil
}
