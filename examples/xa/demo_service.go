package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

const demoServiceRole = "authors"

type author struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

// runIfDemoService never returns if the demo started this process as its REST service.
func runIfDemoService() {
	if os.Getenv(sandbox.RoleVariable) != demoServiceRole {
		return
	}
	link, err := sandbox.Join(context.Background())
	if err == nil {
		mux := http.NewServeMux()
		mux.Handle("PUT /author", link.Manager.Middleware(putAuthor(link.Postgres)))
		server := &http.Server{Addr: os.Getenv(sandbox.ListenVariable), Handler: mux, ReadHeaderTimeout: 10 * time.Second}
		err = server.ListenAndServe()
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// putAuthor is the callee. The middleware has branched the caller's transaction, and votes by the status.
func putAuthor(db *xa.Postgres) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var a author
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096)).Decode(&a); err != nil {
			http.Error(w, "the body is not an author: "+err.Error(), http.StatusBadRequest)
			return
		}
		ctx := r.Context()
		conn, err := db.Enlist(ctx, xa.FromContext(ctx))
		if err == nil {
			_, err = conn.Exec(ctx, "DELETE FROM authors WHERE id = $1", a.ID)
		}
		if err == nil {
			_, err = conn.Exec(ctx, "INSERT INTO authors VALUES ($1, $2)", a.ID, a.Name)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	}
}
