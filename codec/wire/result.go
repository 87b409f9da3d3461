package wire

import (
	"errors"

	"github.com/lockstep/lockstep/service"
)

// maxErrorText limits the text of a service's error. The rest is cut off.
const maxErrorText = 16 << 10

// EncodeError returns the result record that stands for a service's error.
func EncodeError(err error) (Kind, []byte) {
	code, text := service.CodeUnspecified, err.Error()
	if coded, ok := errors.AsType[*service.Error](err); ok && coded.Code != "" {
		code = coded.Code[:min(len(coded.Code), MaxNameSize)]
	}
	return Failure, append(AppendName(nil, code), text[:min(len(text), maxErrorText)]...)
}

// DecodeError returns the error in a result record that is not a [Reply]:
// a [*service.Error], the reason for a refusal, or [ErrBadRecord].
func DecodeError(kind Kind, payload []byte) error {
	if kind == Refused {
		return errors.New(string(payload))
	}
	code, text, err := CutName(payload)
	if kind != Failure || err != nil {
		return ErrBadRecord
	}
	return &service.Error{Code: code, Message: string(text)}
}
