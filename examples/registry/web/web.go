// Package web is the page of services and their health: static files that use the REST API.
package web

import (
	"embed"
	"net/http"

	"github.com/lockstep/lockstep/route"
)

//go:embed static
var files embed.FS

// policy lets the page load only its own files, and never turn text into markup.
const policy = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Mount serves the page at /.
func Mount(router route.Router) {
	for path, name := range map[string]string{"/{$}": "page.html", "/page.js": "page.js", "/page.css": "page.css"} {
		router.HandleStatic("GET "+path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			http.ServeFileFS(w, r, files, "static/"+name)
		}))
	}
}
