package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/command"
)

// positionsValue is a flag that lists positions, and may be repeated.
type positionsValue []uint64

func (*positionsValue) Type() string   { return "list" }
func (*positionsValue) String() string { return "" }

func (p *positionsValue) Set(text string) error {
	for _, item := range command.SplitList(text) {
		position, err := strconv.ParseUint(item, 10, 64)
		if err != nil || position == 0 {
			return fmt.Errorf("%q is not a position: write a whole number from 1 up", item)
		}
		*p = append(*p, position)
	}
	return nil
}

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
