// Package web is the auction's live bidding page: static files that use the JSON API.
package web

import (
	"embed"
	"net/http"
	"strings"

	"github.com/lockstep/lockstep/route"
)

//go:embed static
var files embed.FS

// Mount serves the page at /.
func Mount(router route.Router) {
	serve := func(w http.ResponseWriter, r *http.Request, name string) {
		w.Header().Set("Content-Security-Policy", policy(router.Origins()))
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, files, "static/"+name)
	}
	router.HandleStatic("GET /{$}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, "page.html") }))
	router.HandleStatic("GET /static/{name}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("name")) }))
}

// policy lets the page load only its own files, talk only to members, and never turn text into markup.
func policy(origins []string) string {
	members := "'self'"
	for _, origin := range origins {
		members += " " + origin + " " + strings.Replace(origin, "http", "ws", 1)
	}
	return "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src " + members +
		"; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
}
