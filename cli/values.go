package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/command"
)

// skipsValue is a flag that lists POSITION or GROUP:POSITION, and may be repeated.
type skipsValue struct {
	bare    *[]uint64
	byGroup map[string][]uint64
}

func newSkipsValue(bare *[]uint64) skipsValue { return skipsValue{bare, map[string][]uint64{}} }

func (skipsValue) Type() string   { return "list" }
func (skipsValue) String() string { return "" }

func (s skipsValue) Set(text string) error {
	var group string
	for _, item := range command.SplitList(spacedColon.ReplaceAllString(text, ":")) {
		colon := strings.Index(item, ":")
		position, err := strconv.ParseUint(item[colon+1:], 10, 64)
		switch {
		case err != nil || position == 0:
			return fmt.Errorf("%q is not a position: write a whole number from 1 up, or GROUP:POSITION", item)
		case colon < 0 && group != "":
			return fmt.Errorf("it is unclear which group %d is in: write %s:%[1]d or %[3]s:%[1]d", position, group, catalog.DefaultName)
		case colon < 0:
			*s.bare = append(*s.bare, position)
		default:
			if group, err = catalog.CleanName(item[:colon]); err != nil {
				return err
			}
			s.byGroup[group] = append(s.byGroup[group], position)
		}
	}
	return nil
}

var spacedColon = regexp.MustCompile(`\s*:\s*`)

// sizeValue is a flag for a number of bytes, such as 4MiB.
type sizeValue int64

func (*sizeValue) Type() string { return "size" }

func (s *sizeValue) String() string {
	if *s == 0 { // so that the help shows no default
		return "0"
	}
	return humanize.IBytes(uint64(*s))
}

func (s *sizeValue) Set(text string) error {
	size, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || size == 0 || size > math.MaxInt64 {
		return errors.New("write a size above zero, such as 65536 or 4MiB")
	}
	*s = sizeValue(size)
	return nil
}

// levelValue is a flag for a log level.
type levelValue zerolog.Level

func (*levelValue) Type() string     { return "level" }
func (l *levelValue) String() string { return zerolog.Level(*l).String() }

func (l *levelValue) Set(text string) error {
	level, err := zerolog.ParseLevel(strings.TrimSpace(text))
	if err != nil || level == zerolog.NoLevel {
		return errors.New("choose trace, debug, info, warn or error")
	}
	*l = levelValue(level)
	return nil
}
