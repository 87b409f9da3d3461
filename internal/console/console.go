// Package console formats log lines for people.
package console

import (
	"bytes"
	"io"
	"time"

	"github.com/rs/zerolog"
)

// New returns a zerolog writer that prints a "stack" field as the lines that it is.
func New(out io.Writer, colour bool) io.Writer {
	return zerolog.ConsoleWriter{
		Out:           out,
		NoColor:       !colour,
		TimeFormat:    time.DateTime,
		FieldsExclude: []string{zerolog.ErrorStackFieldName},
		FormatExtra: func(fields map[string]any, line *bytes.Buffer) error {
			if stack, ok := fields[zerolog.ErrorStackFieldName].(string); ok {
				line.WriteString("\n" + stack)
			}
			return nil
		},
	}
}
