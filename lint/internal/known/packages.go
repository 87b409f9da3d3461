// Package known holds what the analyzer knows of code that it does not read: the
// standard library, the framework and well-known modules.
//
// Reading them would be slow and would mislead: fmt uses a pool and encoding/json
// ranges over maps, yet both are deterministic.
package known

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/libraries"
)

// The framework's packages.
const (
	framework = "github.com/lockstep/lockstep"
	Service   = framework + "/service"
	Snapshot  = framework + "/snapshot"
	timers    = framework + "/timers"
)

// A list holds words separated by white space.
type list []string

func words(s string) list { return strings.Fields(s) }

func (l list) has(word string) bool { return slices.Contains(l, word) }

func (l list) begins(name string) bool {
	return slices.ContainsFunc(l, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// covers reports whether pkg is one of the list's packages or lies below one.
func (l list) covers(pkg string) bool {
	return slices.ContainsFunc(l, func(root string) bool {
		rest, ok := strings.CutPrefix(pkg, root)
		return ok && (rest == "" || rest[0] == '/')
	})
}

var (
	// plainStandard is small, free of tricks, and mostly calls back into its user.
	plainStandard = words(`maps slices container/heap container/list container/ring`)

	standardRoots = words(`archive bufio builtin bytes cmp compress container context crypto database debug embed
		encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path
		plugin reflect regexp runtime simd slices sort strconv strings structs sync syscall testing text time
		unicode unique unsafe uuid vendor weak`)

	observability = words(libraries.Observability)

	outsideWorld = words(`os syscall net database/sql plugin io/ioutil golang.org/x/sys golang.org/x/net
		golang.org/x/term google.golang.org/grpc github.com/lni github.com/cockroachdb/pebble go.etcd.io/bbolt
		go.etcd.io/etcd/client github.com/boltdb github.com/dgraph-io/badger github.com/syndtr/goleveldb
		github.com/redis github.com/go-redis github.com/jackc github.com/lib/pq github.com/jmoiron/sqlx gorm.io
		go.mongodb.org/mongo-driver/mongo github.com/mattn/go-sqlite3 modernc.org github.com/aws cloud.google.com
		github.com/nats-io/nats.go github.com/segmentio/kafka-go github.com/IBM/sarama github.com/miekg/dns
		github.com/hashicorp/memberlist github.com/hashicorp/go-sockaddr github.com/coder/websocket
		github.com/gorilla/websocket github.com/gofrs/flock github.com/mattn/go-isatty github.com/mattn/go-colorable`)

	configuration = words(`flag github.com/spf13/pflag github.com/spf13/viper github.com/spf13/cobra`)

	identifiers = words(`uuid github.com/google/uuid github.com/gofrs/uuid github.com/satori/go.uuid github.com/rs/xid
		github.com/oklog/ulid github.com/segmentio/ksuid github.com/hashicorp/go-uuid`)

	containers = words(`github.com/tidwall/btree github.com/google/btree`)

	// encoders see only exported fields.
	encoders = words(`encoding/json encoding/xml encoding/gob encoding/asn1 text/template html/template
		google.golang.org/protobuf github.com/golang/protobuf github.com/gogo/protobuf gopkg.in/yaml.v2 gopkg.in/yaml.v3
		go.yaml.in github.com/hashicorp/go-msgpack github.com/vmihailenco/msgpack github.com/fxamacker/cbor
		github.com/json-iterator github.com/goccy/go-json github.com/ugorji/go`)

	numbers = words(`math/big github.com/shopspring/decimal github.com/cockroachdb/apd github.com/holiman/uint256`)

	pure = words(`github.com/google/flatbuffers github.com/zeebo/xxh3 github.com/cespare/xxhash github.com/klauspost
		github.com/golang/snappy github.com/pierrec/lz4 github.com/DataDog/zstd github.com/pkg/errors
		github.com/cockroachdb/errors github.com/cockroachdb/redact github.com/cockroachdb/logtags github.com/kr
		github.com/dustin/go-humanize golang.org/x/text golang.org/x/crypto golang.org/x/sync golang.org/x/time
		golang.org/x/tools golang.org/x/exp/rand google.golang.org/genproto github.com/stretchr/testify
		github.com/rogpeppe/go-internal pgregory.net/rapid`)

	modelled = slices.Concat(standardRoots, observability, outsideWorld, configuration, identifiers, containers, encoders, numbers, pure)

	// frameworkUsers lie inside the framework's module, but are written as a user would.
	frameworkUsers = list{framework + "/examples", framework + "/bench", framework + "/lint/testdata"}
)

// Followed reports whether the analyzer reads the package's code.
func Followed(pkg string) bool {
	if (list{framework}).covers(pkg) {
		return frameworkUsers.covers(pkg)
	}
	return pkg != "" && (plainStandard.has(pkg) || !modelled.covers(pkg))
}

// Standard reports whether the package is in the standard library.
func Standard(pkg string) bool { return standardRoots.covers(pkg) }
