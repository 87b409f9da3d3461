package codec

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// ErrMalformed is wrapped by every error from [Verifier.Verify] and [Verifier.Read].
var ErrMalformed = errors.New("malformed message")

// A fault is what is wrong with a message, and where. Services reply with its
// text, so rewording a reason changes what their logs replay to.
type fault struct {
	reason string
	path   []string // innermost first: it grows as the walk unwinds
}

func malformed(reason string) *fault { return &fault{reason: reason} }

func (f *fault) within(steps ...string) *fault {
	for _, step := range slices.Backward(steps) {
		f.path = append(f.path, step)
	}
	return f
}

func (f *fault) atIndex(i uint64) *fault {
	return f.within("[", strconv.FormatUint(i, 10), "]")
}

func (f *fault) Error() string {
	var text strings.Builder
	text.WriteString("malformed message: ")
	for _, step := range slices.Backward(f.path) {
		text.WriteString(step)
	}
	text.WriteString(": ")
	text.WriteString(f.reason)
	return text.String()
}

func (f *fault) Unwrap() error { return ErrMalformed }
