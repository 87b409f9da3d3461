package sandbox

import (
	"errors"
	"os"
)

// Require fails a test for any error, except that outside CI a missing package only skips it.
func Require(t interface {
	Skip(...any)
	Fatal(...any)
}, err error,
) {
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}
