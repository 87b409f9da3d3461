// Package dashboard is the page that shows operators a cluster. Its files are
// served as they are written, and it asks for nothing but its own member's admin status.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
)

// Path is where a member serves the page.
const Path = "/lockstep/dashboard/"

// policy keeps the page to its own member. With no trusted types the browser also
// refuses to parse any string as HTML, so text from the cluster cannot become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed page
var embedded embed.FS

// Handler serves the page and its files under [Path].
func Handler() http.Handler {
	page, _ := fs.Sub(embedded, "page") // it fails only for a malformed name
	files := http.StripPrefix(Path, http.FileServerFS(page))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache") // the member's next binary may have other files
		files.ServeHTTP(w, r)
	})
}
