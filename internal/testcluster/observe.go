package testcluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

// Status asks the member at address for its status.
func Status(ctx context.Context, address string) (status peers.Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	client := rpc.NewClient(nil)
	defer client.Close()
	body, err := client.Send(ctx, http.MethodGet, address, peers.StatusPath, nil)
	if err != nil {
		return status, err
	}
	err = json.NewDecoder(body).Decode(&status)
	return status, errors.Join(err, body.Close())
}

// Leader waits until a majority of the members at addresses name a leader that
// agrees, and returns its id.
func Leader(ctx context.Context, addresses []string) (int, error) {
	for ctx.Err() == nil {
		votes, claims := map[int]int{}, map[int]bool{}
		for i, address := range addresses {
			if status, err := Status(ctx, address); err == nil {
				votes[int(status.Leader)]++
				claims[i+1] = int(status.Leader) == i+1
			}
		}
		for id, count := range votes {
			if claims[id] && count > len(addresses)/2 {
				return id, nil
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	return 0, errors.New("no leader was elected in time")
}

// DiskUsage is the space that the files under dir take, preallocated space included.
func DiskUsage(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil { // a running member removes files
			if stat, ok := info.Sys().(*syscall.Stat_t); ok {
				bytes += stat.Blocks * 512
			}
		}
		return nil
	})
	return bytes
}
