package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/lockstep/lockstep/service"
)

// maxErrorText limits the text of a service's error. The rest is cut off.
const maxErrorText = 16 << 10

// ErrKeyReused is the error of a [KeyReused] result.
var ErrKeyReused = errors.New("the idempotency key was used for a different message")

// EncodeError returns the result record that stands for a service's error.
func EncodeError(err error) (Kind, []byte) {
	code, text := cmp.Or(service.CodeOf(err), service.CodeUnspecified), err.Error()
	// Each process picks one of these for the errors of encoding/json/v2, so replicas would differ.
	text = strings.ReplaceAll(text, "json: unable to ", "json: cannot ")
	code = code[:min(len(code), MaxNameSize)]
	return Failure, append(AppendName(nil, code), text[:min(len(text), maxErrorText)]...)
}

// DecodeError returns the error in a result record that is not a [Reply]:
// a [*service.Error], the reason for a refusal, or [ErrBadRecord].
func DecodeError(kind Kind, payload []byte) error {
	switch kind {
	case Refused:
		return errors.New(string(payload))
	case KeyReused:
		return ErrKeyReused
	}
	code, text, err := CutName(payload)
	if kind != Failure || err != nil {
		return ErrBadRecord
	}
	return &service.Error{Code: code, Message: string(text)}
}
