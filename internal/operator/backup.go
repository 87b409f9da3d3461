package operator

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/backupfile"
)

// Backup writes a new file that holds all that was acknowledged before the call.
// If its member fails half-way, it starts again with another.
func (c *Client) Backup(ctx context.Context, path string, progress backupfile.Progress) (saved backupfile.Summary, err error) {
	err = c.do(ctx, func(cluster admin.Cluster) uint64 { return cluster.Answering }, func(ctx context.Context, address string) error {
		body, err := c.rpc.Send(ctx, http.MethodGet, address, admin.BackupPath, nil)
		if err != nil {
			c.current = "" // another member may be fitter
			return err
		}
		defer func() { _ = body.Close() }()
		download := &download{body: body}
		saved, err = backupfile.Save(ctx, path, progress, func(out io.Writer) error {
			_, err := io.Copy(out, download)
			return err
		})
		switch {
		case download.broken != nil:
			return fmt.Errorf("the backup from %s %w: %w", address, errBrokeOff, download.broken)
		case err != nil:
			return finalError{err}
		default:
			return nil
		}
	})
	return saved, err
}

// download tells the network's failures from the disk's.
type download struct {
	body   io.Reader
	broken error
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	if err != nil && err != io.EOF {
		d.broken = err
	}
	return n, err
}
