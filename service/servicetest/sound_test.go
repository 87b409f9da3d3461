package servicetest_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/service"
)

type workshop struct {
	Owners map[string]string

	out     []byte
	words   [][]byte
	seen    map[string]bool
	text    bytes.Buffer
	line    *strings.Builder
	keys    []string
	owned   map[string][]string
	cache   string `lockstep:"derived"`
	latency time.Duration
	cluster service.Cluster
}

func TestSoundServicesRaiseNoAlarm(t *testing.T) {
	type handler = func(s *workshop, c service.Cluster, msg []byte) []byte
	handling := func(h handler) toy[workshop] {
		return toy[workshop]{message: h, query: func(s *workshop, q []byte) []byte { return h(s, nil, q) }}
	}
	for name, y := range map[string]toy[workshop]{
		"a reused slice": handling(func(s *workshop, _ service.Cluster, msg []byte) []byte {
			s.out = append(s.out[:0], msg...)
			return s.out
		}),
		"a reused slice of parts of the message": handling(func(s *workshop, _ service.Cluster, msg []byte) []byte {
			s.words = slices.AppendSeq(s.words[:0], bytes.FieldsSeq(msg))
			return s.words[0]
		}),
		"a reused map": handling(func(s *workshop, _ service.Cluster, msg []byte) []byte {
			if clear(s.seen); s.seen == nil {
				s.seen = map[string]bool{}
			}
			s.seen[string(msg)] = true
			return nil
		}),
		"reused buffers": handling(func(s *workshop, _ service.Cluster, msg []byte) []byte {
			if s.line == nil {
				s.line = new(strings.Builder)
			}
			s.text.Reset()
			s.line.Reset()
			s.line.Write(msg)
			s.text.WriteString(s.line.String())
			return s.text.Bytes()
		}),
		"a buffer for snapshots": {
			message: func(s *workshop, _ service.Cluster, msg []byte) []byte {
				s.Owners = map[string]string{string(msg): "ada", "cup": "bob", "pot": "eve"}
				return nil
			},
			query:  func(*workshop, []byte) []byte { return nil },
			saving: func(s *workshop) { s.keys = slices.AppendSeq(s.keys[:0], maps.Keys(s.Owners)) },
		},
		"a cache, a metric and a kept cluster": handling(func(s *workshop, c service.Cluster, msg []byte) []byte {
			s.cache, s.latency, s.cluster = string(msg), time.Since(time.Time{})-time.Duration(time.Now().UnixNano()), c
			return nil
		}),
		"an index that is rebuilt in another order, and without its empty entries": {
			make:    func(s *workshop) { s.Owners, s.owned = map[string]string{}, map[string][]string{} },
			message: transfer,
			query:   func(*workshop, []byte) []byte { return nil },
			loaded: func(s *workshop) {
				for _, thing := range slices.Sorted(maps.Keys(s.Owners)) {
					s.owned[s.Owners[thing]] = append(s.owned[s.Owners[thing]], thing)
				}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, messages := range [][]string{{"vase ada"}, {"?what"}, {"vase ada", "?what", "urn bob", "vase bob", "jug bob"}} {
				equal(t, record(t, y.script(messages...)).failure, "")
			}
		})
	}
}

func transfer(s *workshop, _ service.Cluster, msg []byte) []byte {
	thing, to, _ := strings.Cut(string(msg), " ")
	if from, owned := s.Owners[thing]; owned {
		s.owned[from] = slices.DeleteFunc(s.owned[from], func(other string) bool { return other == thing })
	}
	s.Owners[thing], s.owned[to] = to, append(s.owned[to], thing)
	return nil
}
