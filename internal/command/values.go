package command

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/internal/conn"
)

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// SplitList splits at commas, and at white space that is not beside an equals sign.
func SplitList(text string) []string {
	return strings.FieldsFunc(spacedEquals.ReplaceAllString(text, "="), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// ParseMember reads one ID=HOST:PORT.
func ParseMember(item string) (id uint64, address string, err error) {
	name, typed, found := strings.Cut(item, "=")
	if id, err = strconv.ParseUint(name, 10, 64); !found || err != nil {
		return 0, "", fmt.Errorf("%q is not ID=HOST:PORT, such as 1=127.0.0.1:9001", item)
	}
	address, err = conn.CleanAddress(typed)
	return id, address, err
}

// Members is a flag of the form 1=HOST:PORT,2=HOST:PORT.
type Members map[uint64]string

func (Members) Type() string { return "list" }

func (m Members) String() string {
	var items []string
	for _, id := range slices.Sorted(maps.Keys(m)) {
		items = append(items, fmt.Sprintf("%d=%s", id, m[id]))
	}
	return strings.Join(items, ",")
}

func (m Members) Set(text string) error {
	for _, item := range SplitList(text) {
		id, address, err := ParseMember(item)
		if err != nil {
			return err
		}
		if _, repeated := m[id]; repeated {
			return fmt.Errorf("member %d is listed twice", id)
		}
		m[id] = address
	}
	return nil
}

// Addresses is a flag that lists at least one address. It takes a member list too.
type Addresses []string

func (*Addresses) Type() string     { return "list" }
func (a *Addresses) String() string { return strings.Join(*a, ",") }

func (a *Addresses) Set(text string) error {
	*a = nil
	for _, item := range SplitList(text) {
		address, err := conn.CleanAddress(item[strings.Index(item, "=")+1:])
		if err != nil {
			return err
		}
		*a = append(*a, address)
	}
	if len(*a) == 0 {
		return errors.New("give at least one HOST:PORT")
	}
	return nil
}

// Duration is a flag for a time above zero. It takes days too, as in 90d.
type Duration time.Duration

const day = 24 * time.Hour

func (*Duration) Type() string { return "duration" }

func (d *Duration) String() string {
	if value := time.Duration(*d); value > 0 && value%day == 0 {
		return fmt.Sprintf("%dd", int64(value/day))
	}
	return time.Duration(*d).String()
}

func (d *Duration) Set(text string) error {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	value, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, _ := strconv.ParseInt(number, 10, 64); days > 0 && days <= int64(math.MaxInt64/day) {
			value, err = time.Duration(days)*day, nil
		}
	}
	if err != nil || value <= 0 {
		return errors.New("write a time above zero with its unit, such as 10s, 5m or 90d")
	}
	*d = Duration(value)
	return nil
}
