package route_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/cluster/clustertest"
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
	nodes, err := clustertest.NewNodes(1, testservice.New, cluster.WithRoutes(mount))
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = nodes.Close() }()
	if err := nodes.Start(context.Background(), 1); err != nil {
		log.Panic(err)
	}

	response, err := http.Post("http://"+nodes.Address(1)+"/add/42", "", nil)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(os.Stdout, response.Body)
	// Output: 42
}
