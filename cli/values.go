package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/conn"
)

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// splitList splits at commas and white space.
func splitList(text string) []string {
	return strings.FieldsFunc(spacedEquals.ReplaceAllString(text, "="), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// membersValue is a flag of the form 1=HOST:PORT,2=HOST:PORT.
type membersValue map[uint64]string

func (membersValue) Type() string   { return "list" }
func (membersValue) String() string { return "" }

func (m membersValue) Set(text string) error {
	for _, item := range splitList(text) {
		name, typed, found := strings.Cut(item, "=")
		id, err := strconv.ParseUint(name, 10, 64)
		if !found || err != nil {
			return fmt.Errorf("%q is not ID=HOST:PORT, such as 1=127.0.0.1:9001", item)
		}
		if _, repeated := m[id]; repeated {
			return fmt.Errorf("member %d is listed twice", id)
		}
		if m[id], err = conn.CleanAddress(typed); err != nil {
			return err
		}
	}
	return nil
}

// addressesValue is a flag that lists addresses. It takes a member list too.
type addressesValue []string

func (*addressesValue) Type() string     { return "list" }
func (a *addressesValue) String() string { return strings.Join(*a, ",") }

func (a *addressesValue) Set(text string) error {
	*a = nil
	for _, item := range splitList(text) {
		address, err := conn.CleanAddress(item[strings.Index(item, "=")+1:])
		if err != nil {
			return err
		}
		*a = append(*a, address)
	}
	return nil
}

// positionsValue is a flag that lists positions, and may be repeated.
type positionsValue []uint64

func (*positionsValue) Type() string   { return "list" }
func (*positionsValue) String() string { return "" }

func (p *positionsValue) Set(text string) error {
	for _, item := range splitList(text) {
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
