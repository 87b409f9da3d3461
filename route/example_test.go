package route_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/route"
)

func mount(router route.Router) {
	router.Handle("POST /add/{amount}", func(w http.ResponseWriter, r *http.Request, from route.Caller) error {
		total, err := from.Client.Call(r.Context(), []byte("add "+r.PathValue("amount")), client.WithIdempotencyKey(from.IdempotencyKey))
		if err == nil {
			_, _ = w.Write(total)
		}
		return err
	})
}

func Example() {
	dir, err := os.MkdirTemp("", "route")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	config := cluster.Config{ID: 1, Dir: dir, Members: map[uint64]string{1: testcluster.FreeAddresses(1)[0]}, Log: new(zerolog.Nop())}
	node, err := cluster.Start(context.Background(), config, testservice.New, cluster.WithRoutes(mount))
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = node.Close() }()

	response, err := http.Post("http://"+config.Members[1]+"/add/42", "", nil)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(os.Stdout, response.Body)
	// Output: 42
}
