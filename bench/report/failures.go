package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Failures prints each failure in full as it happens, and only names it at the end.
type Failures struct {
	Progress io.Writer

	names []string
}

// Add reports that the named step failed.
func (f *Failures) Add(name string, err error) {
	fmt.Fprintf(f.Progress, "%s failed: %v\n", name, err)
	if !slices.Contains(f.names, name) {
		f.names = append(f.names, name)
	}
}

// Err is nil if nothing failed.
func (f *Failures) Err() error {
	if len(f.names) == 0 {
		return nil
	}
	return fmt.Errorf("%s failed, as shown above", strings.Join(f.names, ", "))
}
