// Package schema is what the registry's parts say to each other, and the limits on it.
// All of it but a [Change] is JSON.
package schema

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"regexp"
	"strings"
	"time"
)

// Limits.
const (
	MaxRequestSize     = 16 << 10
	MaxInstancesPerKey = 1000
	MaxInstances       = 200_000
	// MaxSubscriptions is for one socket.
	MaxSubscriptions = 1000
	// MaxSubscriptionSize is of a frame that subscribes.
	MaxSubscriptionSize = 2 << 10
	// MaxFeeds is how many different keys one member's sockets may follow.
	MaxFeeds = 100_000
	// MaxMetadataSize is of the metadata as JSON.
	MaxMetadataSize = 1024

	minPeriod    Millis = 100
	maxPeriod    Millis = 7 * 24 * 3600 * 1000
	maxThreshold        = 100
)

// Millis is a duration as the Light Controller writes it.
type Millis int64

// Duration converts it.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Instance is where a service can be reached: one item of a lookup's answer.
type Instance struct {
	Protocol string            `json:"protocol"`
	Address  string            `json:"address"`
	Port     int               `json:"port"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Registration is the body of POST /services.
type Registration struct {
	ServiceID string `json:"serviceId"`
	Name      string `json:"name,omitempty"`
	Tag       string `json:"tag,omitempty"`
	Instance
	Check Check `json:"check"`
}

// Check says how an instance's health is known. A zero value means the default.
type Check struct {
	// ID, if given, is the one that heartbeats will carry.
	ID string `json:"id,omitempty"`
	// Interval is the time between probes, or the longest between heartbeats. Default: 10 s.
	Interval Millis `json:"interval,omitempty"`
	// DeregisterAfter is how long an instance may be unhealthy before it is removed. Default: 120 s.
	DeregisterAfter Millis `json:"deregisterCriticalServiceAfter,omitempty"`
	// HealthPath, with the service's id appended, is what to probe. Without it the instance sends heartbeats.
	HealthPath    string `json:"healthPath,omitempty"`
	TLSSkipVerify bool   `json:"tlsSkipVerify,omitempty"`
	// Failures and Passes are how many results in a row change the health. Default: 1.
	Failures int `json:"failuresBeforeCritical,omitempty"`
	Passes   int `json:"successBeforePassing,omitempty"`
}

// Probed reports whether this is an HTTP check.
func (c Check) Probed() bool { return c.HealthPath != "" }

// WithDefaults fills in the zero values.
func (c Check) WithDefaults() Check {
	c.Interval, c.DeregisterAfter = cmp.Or(c.Interval, 10_000), cmp.Or(c.DeregisterAfter, 120_000)
	c.Failures, c.Passes = cmp.Or(c.Failures, 1), cmp.Or(c.Passes, 1)
	return c
}

// Key is the name under which the instance is listed.
func (r *Registration) Key() Key { return NewKey(r.ServiceID, r.Tag) }

// Slot is the instance's identity.
func (r *Registration) Slot() Slot { return NewSlot(r.Key(), r.Address, r.Port) }

var (
	protocolForm = regexp.MustCompile(`^[a-z][a-z0-9+.-]{0,31}$`)
	hostForm     = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)
	numericEnd   = regexp.MustCompile(`(^|\.)\d+\.\d+\.?$`) // a mistyped IPv4 address
	pathForm     = regexp.MustCompile(`^/([\w./~!$&'()*+,;=:@?-]|%[[:xdigit:]]{2})*$`)
)

// Validate returns a [CodeBadRequest] that names the first wrong field.
func (r *Registration) Validate() error {
	if err := cmp.Or(CheckNames(r.ServiceID, r.Tag), CheckPlace(r.Address, r.Port)); err != nil {
		return err
	}
	metadata, _ := json.Marshal(r.Metadata) // strings always can be
	switch {
	case len(r.Name) > maxNameSize:
		return Invalid("name", "is longer than %d bytes", maxNameSize)
	case !protocolForm.MatchString(r.Protocol):
		return Invalid("protocol", "is %.40q: give a scheme in lower case, such as https", r.Protocol)
	case len(metadata) > MaxMetadataSize:
		return Invalid("metadata", "is longer than %d bytes of JSON", MaxMetadataSize)
	}
	return r.validateCheck()
}

func (r *Registration) validateCheck() error {
	c := r.Check.WithDefaults()
	switch {
	case c.ID != "" && !r.hasCheckID(c.ID):
		return Invalid("check.id", "is %.80q: leave it out, or write %q", c.ID, r.Slot().CheckID())
	case c.Probed() && (len(c.HealthPath) > maxNameSize || !pathForm.MatchString(c.HealthPath)):
		return Invalid("check.healthPath", "is %.40q: give a URL's path, such as /health/, of at most %d bytes", c.HealthPath, maxNameSize)
	case c.Probed() && r.Protocol != "http" && r.Protocol != "https":
		return Invalid("protocol", "is %q, and a check with a healthPath needs http or https", r.Protocol)
	}
	err := cmp.Or(
		checkRange("check.interval", c.Interval, minPeriod, maxPeriod),
		checkRange("check.deregisterCriticalServiceAfter", c.DeregisterAfter, minPeriod, maxPeriod),
		checkRange("check.failuresBeforeCritical", c.Failures, 1, maxThreshold),
		checkRange("check.successBeforePassing", c.Passes, 1, maxThreshold),
	)
	if recovery := Millis(c.Passes) * c.Interval; err == nil && c.Probed() && recovery >= c.DeregisterAfter {
		return Invalid("check.deregisterCriticalServiceAfter", "is %d: give more than successBeforePassing times interval, %d, so that it can recover", c.DeregisterAfter, recovery)
	}
	return err
}

func (r *Registration) hasCheckID(id string) bool {
	_, found := ResolveCheckID(id, func(slot Slot) string {
		if slot != r.Slot() {
			return ""
		}
		return r.Protocol
	})
	return found
}

// CheckPlace validates an instance's address and port.
func CheckPlace(address string, port int) error {
	if _, isIP := ParseIP(address); !isIP && (len(address) > maxNameSize || !hostForm.MatchString(address) || numericEnd.MatchString(address)) {
		return Invalid("address", "is %.40q: give an IP address or a host name, with no port or zone", address)
	}
	return checkRange("port", port, 1, 65535)
}

// ParseIP reads an address that is an IP address, with or without brackets.
func ParseIP(address string) (ip netip.Addr, ok bool) {
	if strings.HasPrefix(address, "[") && strings.HasSuffix(address, "]") {
		address = address[1 : len(address)-1]
	}
	if strings.Contains(address, "%") {
		return ip, false
	}
	ip, err := netip.ParseAddr(address)
	return ip.Unmap(), err == nil
}

func checkRange[T int | Millis](field string, value, least, most T) error {
	if value < least || value > most {
		return Invalid(field, "is %d: give a number from %d to %d", value, least, most)
	}
	return nil
}
