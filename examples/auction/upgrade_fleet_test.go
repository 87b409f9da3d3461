package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/examples/auction/house"
	"github.com/lockstep/lockstep/service"
)

// release is what the test binary acts as.
type release string

const (
	releaseVariable = "AUCTION_TEST_RELEASE"

	oldRelease release = "old"
	newRelease release = "new"
)

// version1House is the house without Versions and OnUpgrade, so it has only version 1.
// Package house checks that version against a recording of the real release.
type version1House struct {
	service.ClusteredService
	service.Starter
	service.Querier
}

func init() {
	if release(os.Getenv(releaseVariable)) == oldRelease {
		cli.Main(func() service.ClusteredService {
			h := house.New()
			return version1House{h, h.(service.Starter), h.(service.Querier)}
		})
	}
}

// fleet is three node processes, and their operator.
type fleet struct {
	t       *testing.T
	ctx     context.Context
	members *clustertest.Processes
}

func newFleet(t *testing.T) *fleet {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	members, err := clustertest.NewProcesses(nodeCount)
	f := &fleet{t: t, ctx: ctx, members: members}
	f.check(err)
	t.Cleanup(func() {
		if t.Failed() {
			nodes{members}.printLogs(t.Output())
		}
		f.check(members.Close())
	})
	return f
}

func (f *fleet) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) eventually(what string, holds func() bool) {
	f.t.Helper()
	for !holds() {
		if pause(f.ctx, 10*time.Millisecond) != nil {
			f.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f *fleet) launch(binary release, ids ...uint64) {
	f.t.Helper()
	f.members.Env = []string{releaseVariable + "=" + string(binary), "GORACE=atexit_sleep_ms=0"}
	f.check(f.members.Start(ids...))
}

// start returns once the members are ready.
func (f *fleet) start(binary release, ids ...uint64) {
	f.t.Helper()
	f.launch(binary, ids...)
	for _, id := range ids {
		f.eventually(fmt.Sprintf("member %d is ready", id), func() bool {
			status, _ := f.request(http.MethodGet, id, "/readyz", "")
			return status == http.StatusOK
		})
	}
}

// request gives the status 0 if there is no answer.
func (f *fleet) request(method string, id uint64, path, body string) (status int, answer string) {
	request, err := http.NewRequestWithContext(f.ctx, method, "http://"+f.members.Address(id)+path, strings.NewReader(body))
	f.check(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, strings.TrimSpace(string(content))
}

// admin makes a call at member 1, again while that is worth it, and returns the answer or the refusal.
func (f *fleet) admin(call, body string) (answer string) {
	f.t.Helper()
	f.eventually(call+" is answered", func() bool {
		var status int
		status, answer = f.request(http.MethodPost, 1, "/lockstep/admin/"+call, body)
		return status != 0 && status != http.StatusServiceUnavailable
	})
	return answer
}

type memberStatus struct {
	ServiceVersion             int
	Position, SnapshotPosition uint64
	Fenced                     bool
	Divergence                 json.RawMessage
	Alarms                     []string
}

func (f *fleet) status(id uint64) (status memberStatus) {
	f.t.Helper()
	_, answer := f.request(http.MethodGet, id, "/lockstep/status", "")
	f.check(json.Unmarshal([]byte(answer), &status))
	return status
}
