package cluster_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

// awaitProbe waits for member 1 to answer with a status and a line.
func awaitProbe(c *testnodes.Cluster, path, want string) {
	c.Eventually(path+" says "+want, func() bool {
		response, err := http.Get("http://" + c.Addresses[0] + path)
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		return err == nil && strings.HasPrefix(fmt.Sprintf("%d %s", response.StatusCode, body), want)
	})
}

func TestAMemberIsHealthyAloneButReadyOnlyWithALeader(t *testing.T) {
	c := testnodes.New(t, 3, cluster.Config{})
	c.Start(1)
	awaitProbe(c, "/healthz", "200 ok")
	awaitProbe(c, "/readyz", "503 joining")
	c.Start(2, 3)
	awaitProbe(c, "/readyz", "200 ok")
	c.Stop(2, 3)
	awaitProbe(c, "/readyz", "503 not caught up with a leader")
	awaitProbe(c, "/healthz", "200 ok")
	c.Start(2)
	awaitProbe(c, "/readyz", "200 ok")
}

// gatedScript hangs in each message until its gate is closed.
type gatedScript struct {
	service.ClusteredService

	gate chan struct{}
}

func (g gatedScript) OnSessionMessage(service.Cluster, service.Session, []byte) ([]byte, error) {
	<-g.gate
	return nil, nil
}

func TestBothProbesFailWhileTheServiceHangs(t *testing.T) {
	c, gate := testnodes.New(t, 1, cluster.Config{HangTimeout: 100 * time.Millisecond}), make(chan struct{})
	c.NewService = func() service.ClusteredService { return gatedScript{testservice.New(), gate} }
	c.Start(1)
	session, answered, release := c.Dial(), make(chan error, 1), sync.OnceFunc(func() { close(gate) })
	defer release()
	go func() {
		_, err := session.Call(c.Ctx, []byte("hang"))
		answered <- err
	}()
	awaitProbe(c, "/healthz", "503 the service hangs")
	awaitProbe(c, "/readyz", "503 ")
	release()
	testnodes.Equal(t, <-answered, nil)
	awaitProbe(c, "/healthz", "200 ok")
	awaitProbe(c, "/readyz", "200 ok")
}
