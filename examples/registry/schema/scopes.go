package schema

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/service"
)

// Scope is a right that a token gives.
type Scope string

// The scopes. The right to write includes the right to read.
const (
	Read  Scope = "portal.r"
	Write Scope = "portal.w"
)

const tokenPrefix = "token:"

// TokenPrincipal names a token's bearer by what it may do. So the service itself can
// enforce scopes, whichever way a call comes, and any number of bearers share three sessions.
func TokenPrincipal(scopes []string) string {
	for _, scope := range []Scope{Write, Read} {
		if slices.Contains(scopes, string(scope)) {
			return tokenPrefix + string(scope)
		}
	}
	return tokenPrefix
}

// Require refuses a token's bearer that lacks the scope. Whoever else a node admits has every right.
func Require(principal string, needed Scope) error {
	if held, bearer := strings.CutPrefix(principal, tokenPrefix); bearer && Scope(held) != needed && Scope(held) != Write {
		return service.Errorf(CodeForbidden, "this needs a token with the scope %s", needed)
	}
	return nil
}
