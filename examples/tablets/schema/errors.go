// Package schema is the vocabulary of the tablet store: tables, named types, rows and key
// ranges, and the messages that change them in the catalog.
package schema

import "github.com/lockstep/lockstep/service"

// The codes with which the store rejects a request, for [service.CodeOf].
// A rejected request has changed nothing.
const (
	CodeInvalid   = "INVALID"
	CodeNotFound  = "NOT_FOUND"
	CodeExists    = "EXISTS"
	CodeInUse     = "IN_USE"
	CodeLimit     = "LIMIT"
	CodeForbidden = "FORBIDDEN"
	// CodeBusy means that the request must wait for a step in progress.
	CodeBusy = "BUSY"
	// CodeSuperseded answers a coordinator whose step is not the present one.
	CodeSuperseded = "SUPERSEDED"
)

// RequireCoordinator refuses anyone but a leader task.
func RequireCoordinator(from service.Caller) error {
	if !from.IsLeaderTask() {
		return service.Errorf(CodeForbidden, "only the coordinator may send this")
	}
	return nil
}
