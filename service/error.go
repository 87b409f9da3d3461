package service

import (
	"errors"
	"fmt"
)

// Error is a service's rejection of a message or query, as its client sees it.
// A service may return any error; one that is or wraps an *Error keeps its code.
type Error struct {
	// Code is for programs, such as "INVALID_PRICE".
	Code string
	// Message is for people.
	Message string
}

// The codes that Lockstep gives on a service's behalf.
const (
	// CodeUnspecified marks an error that the service gave no code.
	CodeUnspecified = "ERROR"
	// CodePanic means that the callback panicked, or an operator had it skipped.
	// A message with this result has changed nothing.
	CodePanic = "PANIC"
	// CodeReplyTooLarge means that the callback ran, but its reply is past the limit.
	CodeReplyTooLarge = "REPLY_TOO_LARGE"
	// CodeNoQueries means that the service is not a [Querier].
	CodeNoQueries = "NO_QUERIES"
)

// Errorf returns an [*Error] with a formatted message.
func Errorf(code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message or, if there is none, the code.
func (e *Error) Error() string {
	if e.Message == "" {
		return e.Code
	}
	return e.Message
}

// Is makes [errors.Is] compare codes, so that a sentinel shared by service and
// client matches after a trip over the network.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// CodeOf returns the code of the [*Error] in err, or "" if there is none.
func CodeOf(err error) string {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return ""
}
