package safetytest

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// backUp asks a member first, and returns the file.
func (r *rig) backUp(id int) string {
	r.t.Helper()
	tool, err := operator.New(operator.Config{Addresses: r.Addresses[id-1 : id], Patience: patience, Waiting: func(string) {}})
	r.must(err)
	defer tool.Close()
	path := filepath.Join(r.t.TempDir(), "backup")
	_, err = tool.Backup(r.ctx, path, quietly)
	r.must(err)
	return path
}

// startBehindTrap starts a member behind a proxy. The first call of a backup that has these
// words never arrives: it closes sprung, and waits until its sender is gone.
func (r *rig) startBehindTrap(id int, words string) (sprung <-chan struct{}) {
	r.t.Helper()
	hidden, caught := testcluster.FreeAddresses(1)[0], make(chan struct{})
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: hidden})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	var used atomic.Bool
	listener, err := net.Listen("tcp", r.Addresses[id-1])
	r.must(err)
	front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
		if strings.Contains(call.URL.Path, "/member/backup/") {
			body, _ := io.ReadAll(call.Body)
			if strings.Contains(string(body), words) && !used.Swap(true) {
				close(caught)
				select {
				case <-call.Context().Done():
				case <-r.ctx.Done():
				}
				return
			}
			call.Body = io.NopCloser(bytes.NewReader(body))
		}
		forward.ServeHTTP(w, call)
	})}}
	front.Start()
	r.t.Cleanup(front.Close)
	r.flags = []string{"--listen", hidden}
	r.start(id)
	r.flags = nil
	r.eventually("the member answers through the proxy", func() bool { return r.status(id).Member != 0 })
	return caught
}

func TestGroupsGoOnAndNoFileIsLeftWhenTheCoordinatorOfABackupIsKilled(t *testing.T) {
	t.Parallel()
	const confirming, copyingFar = `"step":"confirm"`, `"group":3}`
	for name, words := range map[string]string{"while they are paused": confirming, "while they are copied": copyingFar} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newIdleRig(t, 3)
			r.start(1, 3)
			sprung := r.startBehindTrap(2, words)
			r.client = r.dial()
			r.create("wide")
			r.create("far", 2) // its leader stays, so no election ends its pause
			groups := []string{client.DefaultGroup, "wide", "far"}
			r.must(r.call(strings.Repeat("x", 256<<10))) // more than the coordinator buffers
			want := r.moveIn(groups...)

			dir, failed := t.TempDir(), make(chan error, 1)
			var received bytes.Buffer
			go func() {
				_, err := backupfile.Save(r.ctx, filepath.Join(dir, "backup"), quietly, func(out io.Writer) error {
					body, err := r.rpc.Send(r.ctx, http.MethodGet, r.Addresses[0], admin.BackupPath, nil)
					if err == nil {
						defer func() { _ = body.Close() }()
						_, _ = io.Copy(io.MultiWriter(out, &received), body) // the file itself must show that it is a piece
					}
					return err
				})
				failed <- err
			}()
			select {
			case <-sprung:
			case err := <-failed:
				t.Fatalf("the backup ended too soon: %v", err)
			}
			r.Kill(1)
			err := <-failed
			if files, _ := os.ReadDir(dir); err == nil || len(files) > 0 {
				t.Fatalf("the backup gave %v, and left %v", err, files)
			}
			if words == copyingFar && received.Len() == 0 {
				t.Fatalf("no piece arrived: %v", err)
			}

			r.expect(want)
			r.moveIn(groups...)
			r.expectReplay(nil, 0, "far.*wide|wide.*far", r.backUp(3))
		})
	}
}
