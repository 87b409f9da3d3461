package gateway

import (
	"net/http"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/route"
)

var crossOrigin = http.NewCrossOriginProtection()

// checkOrigin refuses another origin's page whatever the method, since even a GET opens a session.
func checkOrigin(r *http.Request) error {
	asPost := http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}
	if crossOrigin.Check(&asPost) != nil {
		return route.Errorf(http.StatusForbidden, codeForbidden, "only a page that a member served may use this")
	}
	return nil
}

func (g *Gateway) origins() (origins []string) {
	scheme, usualPort := "http://", ":80"
	if g.config.TLS {
		scheme, usualPort = "https://", ":443"
	}
	for _, address := range g.config.Members() {
		origins = append(origins, scheme+strings.ToLower(strings.TrimSuffix(address, usualPort)))
	}
	return origins
}

func (g *Gateway) isMemberOrigin(origin string) bool {
	origins := g.origins()
	// People type localhost. Without TLS, whoever else could serve that name can reach the port anyway.
	return slices.Contains(origins, origin) || slices.Contains(origins, strings.Replace(origin, "http://localhost:", "http://127.0.0.1:", 1))
}

// admitMembersPages treats a page from any member as this member's own, so that it can outlive
// the one that served it. That trusts nobody new: a member may act for any principal already.
func (g *Gateway) admitMembersPages(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, header := r.Header.Get("Origin"), w.Header()
		if origin == "" || !g.isMemberOrigin(origin) {
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Vary", "Origin")
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true") // a browser's certificate
		header.Set("Access-Control-Expose-Headers", "Retry-After")
		if method := r.Header.Get("Access-Control-Request-Method"); r.Method == http.MethodOptions && method != "" {
			header.Set("Access-Control-Allow-Methods", method)
			header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			header.Set("Access-Control-Max-Age", "600")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		r.Header.Del("Origin")
		r.Header.Del("Sec-Fetch-Site")
		next.ServeHTTP(w, r)
	})
}
