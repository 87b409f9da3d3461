package operator

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

// fake is a cluster of one, whose faults a test can place exactly.
type fake struct {
	*http.ServeMux

	client *Client
	// down makes the status fail, until the client has noticed.
	down atomic.Bool
}

func newFake(t *testing.T, patience time.Duration) *fake {
	f := &fake{ServeMux: http.NewServeMux()}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	status := &peers.Status{Running: true, Leader: 1}
	status.Roster = membership.Unfounded(map[uint64]string{1: address})
	f.Handle(admin.Status.Serve(func(context.Context, rpc.None) (admin.Cluster, error) {
		if f.down.Load() {
			return admin.Cluster{}, rpc.Errorf(http.StatusServiceUnavailable, "down")
		}
		return admin.Cluster{ClusterID: "fake", Answering: 1, Leader: 1, Members: []admin.Member{{ID: 1, Address: address, Status: status}}}, nil
	}))
	var err error
	if f.client, err = New(Config{Addresses: []string{address}, Patience: patience, Waiting: func(string) { f.down.Store(false) }}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.client.Close)
	return f
}

func TestABackupStartsAgainWhenItsMemberDiesOrFreezes(t *testing.T) {
	var whole bytes.Buffer
	state := history.State{Index: 1, Write: func(out io.Writer) error {
		_, err := out.Write(make([]byte, 100_000))
		return err
	}}
	if err := history.WriteBackup(&whole, "fake", history.PartOf(catalog.Default(), state, 1)); err != nil {
		t.Fatal(err)
	}
	f := newFake(t, time.Minute)
	var attempts atomic.Int32
	f.HandleFunc(admin.BackupPath, func(w http.ResponseWriter, r *http.Request) {
		attempt := attempts.Add(1)
		if attempt > 2 {
			_, _ = w.Write(whole.Bytes())
			return
		}
		if _, _ = w.Write(whole.Bytes()[:50_000]); attempt == 2 {
			f.down.Store(true)
			<-r.Context().Done()
		}
		panic(http.ErrAbortHandler)
	})
	dir := t.TempDir()
	_, err := f.client.Backup(t.Context(), filepath.Join(dir, "backup"), func(string, int64) {})
	content, _ := os.ReadFile(filepath.Join(dir, "backup"))
	if files, _ := os.ReadDir(dir); err != nil || !bytes.Equal(content, whole.Bytes()) || len(files) != 1 {
		t.Fatalf("got %d of %d bytes, and the files %v: %v", len(content), whole.Len(), files, err)
	}
}

func TestOnlyWhatMayPassIsTriedAgain(t *testing.T) {
	for status, repeated := range map[int]bool{http.StatusConflict: false, http.StatusServiceUnavailable: true} {
		f := newFake(t, time.Nanosecond)
		var calls atomic.Int32
		f.Handle(admin.Resume.Serve(func(context.Context, rpc.None) (admin.Position, error) {
			calls.Add(1)
			return admin.Position{}, rpc.Errorf(status, "the reason")
		}))
		_, err := f.client.Call(t.Context(), admin.Resume, rpc.None{})
		if rpc.StatusOf(err) != status || strings.HasPrefix(err.Error(), "gave up") != repeated || calls.Load() > 1 != repeated {
			t.Errorf("status %d, after %d calls: %v", status, calls.Load(), err)
		}
	}
}
