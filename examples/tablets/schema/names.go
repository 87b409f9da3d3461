package schema

import (
	"strings"

	"github.com/lockstep/lockstep/service"
)

// The limits of a store. Sizes are in bytes.
const (
	MaxNameSize = 64
	MaxKeySize  = 1024
	MaxRowSize  = 128 << 10 // as encoded: the values, and two to five bytes for each
	MaxColumns  = 64
	MaxTypes    = 256
	MaxLabels   = 256
	MaxReplicas = 7
	// MaxTablets counts the tablets of all tables. Each is a group, of which a cluster has at most 512.
	MaxTablets = 500
	// MaxMoves is how many splits and merges one table may have in progress.
	MaxMoves = 4
)

// Fold returns the form in which names are stored and compared.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// CleanName folds and checks the name of a table, column, type or label. what says which it is.
func CleanName(what, name string) (string, error) {
	name = Fold(name)
	if name == "" {
		return "", service.Errorf(CodeInvalid, "the %s has no name", what)
	}
	if len(name) > MaxNameSize {
		return "", service.Errorf(CodeLimit, "the %s's name has %d bytes, and the limit is %d", what, len(name), MaxNameSize)
	}
	for i, r := range name {
		if (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' && (r != '-' || i == 0) {
			return "", service.Errorf(CodeInvalid, "the %s name %q has %q: use a-z, 0-9, _ and, after the first, -", what, name, r)
		}
	}
	return name, nil
}
