package machine

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/lockstep/lockstep/service"
)

// hooks is a service with every optional method filled in.
type hooks struct {
	service.ClusteredService

	starter        service.Starter
	opener         service.SessionOpener
	closer         service.SessionCloser
	watchGuard     service.WatchGuard
	leaderObserver service.LeaderObserver
	querier        service.Querier
	upgrader       service.Upgrader
	freezer        service.Freezer // nil if the service has no Freeze

	minVersion, maxVersion uint32
}

// defaults stands in for the methods that a service lacks.
type defaults struct{}

func (defaults) OnStart(service.Cluster)                                              {}
func (defaults) OnSessionOpen(service.Cluster, service.Session)                       {}
func (defaults) OnSessionClose(service.Cluster, service.Session, service.CloseReason) {}
func (defaults) OnWatch(service.Cluster, service.Session, string) error               { return nil }
func (defaults) OnNewLeader(service.Cluster, uint64)                                  {}
func (defaults) OnUpgrade(service.Cluster, uint32, uint32)                            {}
func (defaults) Versions() (lowest, highest uint32)                                   { return 1, 1 }

func (defaults) OnQuery(service.View, service.Caller, []byte) ([]byte, error) {
	return nil, service.Errorf(service.CodeNoQueries, "the service has no OnQuery method")
}

func findHooks(s service.ClusteredService) (hooks, error) {
	if s == nil {
		return hooks{}, errors.New("the function that makes the service returned nil")
	}
	var err error
	h := hooks{
		ClusteredService: s,
		starter:          optional[service.Starter](s, defaults{}, &err),
		opener:           optional[service.SessionOpener](s, defaults{}, &err),
		closer:           optional[service.SessionCloser](s, defaults{}, &err),
		watchGuard:       optional[service.WatchGuard](s, defaults{}, &err),
		leaderObserver:   optional[service.LeaderObserver](s, defaults{}, &err),
		querier:          optional[service.Querier](s, defaults{}, &err),
		upgrader:         optional[service.Upgrader](s, defaults{}, &err),
		freezer:          optional[service.Freezer](s, nil, &err),
	}
	h.minVersion, h.maxVersion = optional[service.Versioned](s, defaults{}, &err).Versions()
	if err == nil && h.minVersion > h.maxVersion {
		err = fmt.Errorf("%T.Versions returns %d, %d: the lower version must come first", s, h.minVersion, h.maxVersion)
	}
	return h, err
}

// optional returns s as the one-method interface I, or else fallback. A method
// of the right name that does not satisfy I would silently never be called,
// so that sets *err.
func optional[I any](s service.ClusteredService, fallback I, err *error) I {
	if implemented, ok := s.(I); ok {
		return implemented
	}
	wanted, actual := reflect.TypeFor[I]().Method(0), reflect.TypeOf(s)
	if method := reflect.ValueOf(s).MethodByName(wanted.Name); method.IsValid() {
		*err = fmt.Errorf("%v.%s is a %v: make it a %v, or rename it", actual, wanted.Name, method.Type(), wanted.Type)
	} else if _, onPointer := reflect.PointerTo(actual).MethodByName(wanted.Name); onPointer {
		*err = fmt.Errorf("%s is a method of *%v, and the service is a %v: return a pointer", wanted.Name, actual, actual)
	}
	return fallback
}

func (h hooks) checkVersion(version uint32) error {
	if version < h.minVersion || version > h.maxVersion {
		return fmt.Errorf("the cluster runs service version %d and this binary supports %d to %d: use a binary that supports it",
			version, h.minVersion, h.maxVersion)
	}
	return nil
}

// Versions returns the range of versions that the service supports.
func (m *Machine) Versions() (lowest, highest uint32) {
	return m.service.minVersion, m.service.maxVersion
}
