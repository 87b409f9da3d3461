package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

// textValue is text without its surrounding spaces.
type textValue string

func (*textValue) Type() string     { return "text" }
func (v *textValue) String() string { return string(*v) }

func (v *textValue) Set(text string) error {
	*v = textValue(strings.TrimSpace(text))
	return nil
}

// numberValue is an id or a price. It is decimal even with a leading zero.
type numberValue int64

func (*numberValue) Type() string     { return "number" }
func (v *numberValue) String() string { return strconv.FormatInt(int64(*v), 10) }

func (v *numberValue) Set(text string) error {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return errors.New("write a whole number that fits in 64 bits, such as 100")
	}
	*v = numberValue(n)
	return nil
}

// durationValue is a duration, in either case and with any spaces.
type durationValue time.Duration

func (*durationValue) Type() string     { return "duration" }
func (v *durationValue) String() string { return time.Duration(*v).String() }

func (v *durationValue) Set(text string) error {
	d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if err != nil {
		return errors.New("write a duration such as 90s, 5m or 1h30m")
	}
	*v = durationValue(d)
	return nil
}

// momentValue is "now", a delay from cluster time, or an RFC 3339 date.
type momentValue struct {
	typed  string
	moment *schema.MomentT // nil until it is set
}

func (*momentValue) Type() string     { return "time" }
func (v *momentValue) String() string { return v.typed }

func (v *momentValue) Set(text string) error {
	v.typed = strings.ToUpper(strings.TrimSpace(text))
	var delay durationValue
	date, dateErr := time.Parse(time.RFC3339, strings.Replace(v.typed, " ", "T", 1))
	switch {
	case v.typed == "NOW":
		v.moment = after(0)
	case delay.Set(text) == nil:
		v.moment = after(time.Duration(delay))
	case dateErr == nil:
		v.moment = schema.At(date)
	default:
		return errors.New("write now, a delay such as 90s, or a date such as 2031-05-04T12:00:00Z")
	}
	return nil
}

// after counts a delay from the earliest start that the house accepts, so that
// "now" and 0s are in time, and --end 20s means the same as --duration 20s.
func after(delay time.Duration) *schema.MomentT {
	return schema.FromNow(max(delay, delay+time.Nanosecond)) // the longest would overflow
}
