package schema

import (
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/service"
)

// CheckKey refuses what cannot be a row's key. Keys are any bytes, and sort as bytes.
func CheckKey(key string) error {
	if key == "" {
		return service.Errorf(CodeInvalid, "the key is empty")
	}
	if len(key) > MaxKeySize {
		return service.Errorf(CodeLimit, "the key has %d bytes, and the limit is %d", len(key), MaxKeySize)
	}
	return nil
}

// Key is a key inside JSON, which would mangle a plain string that is not UTF-8.
type Key string

// MarshalText implements [encoding.TextMarshaler].
func (k Key) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(k)), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	*k = Key(raw)
	return err
}

// Range is the keys from Start up to but not including End. An empty End is no end.
type Range struct {
	Start Key `json:"start"`
	End   Key `json:"end"`
}

// Contains reports whether key is in the range.
func (r Range) Contains(key string) bool {
	return Key(key) >= r.Start && (r.End == "" || Key(key) < r.End)
}

func (r Range) String() string {
	start, end := "start", "end"
	if r.Start != "" {
		start = strconv.Quote(string(r.Start))
	}
	if r.End != "" {
		end = strconv.Quote(string(r.End))
	}
	return fmt.Sprintf("[%s, %s)", start, end)
}
