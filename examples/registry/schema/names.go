package schema

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxNameSize = 255
	// reservedInNames would break a key, or a query that light-4j's client does not escape.
	reservedInNames = "|&#?%;"
)

// Key names a list of instances: "serviceId", or "serviceId|tag".
type Key string

// NewKey returns the key of a service with a tag, which may be empty.
func NewKey(serviceID, tag string) Key {
	if tag == "" {
		return Key(serviceID)
	}
	return Key(serviceID + "|" + tag)
}

// CheckNames validates the parts of a key.
func CheckNames(serviceID, tag string) error {
	if serviceID == "" {
		return Invalid("serviceId", "is missing")
	}
	return cmp.Or(checkName("serviceId", serviceID), checkName("tag", tag))
}

func checkName(field, name string) error {
	unfit := func(r rune) bool { return r <= ' ' || r == utf8.RuneError || strings.ContainsRune(reservedInNames, r) }
	if len(name) > maxNameSize || strings.ContainsFunc(name, unfit) {
		return Invalid(field, "is %.40q: give at most %d bytes of UTF-8, with no space or any of %s", name, maxNameSize, reservedInNames)
	}
	return nil
}

// Slot is an instance's identity: "key address:port". No key has a space or anything
// below one, so slots sort by key, and those of one key lie together.
type Slot string

// NewSlot gives every spelling of an address the same slot.
func NewSlot(key Key, address string, port int) Slot {
	if ip, ok := ParseIP(address); ok {
		address = ip.String()
	}
	return key.FirstSlot() + Slot(strings.ToLower(address)+":"+strconv.Itoa(port))
}

// FirstSlot is what the key's slots begin with.
func (k Key) FirstSlot() Slot { return Slot(k + " ") }

// Key is that of the slot's instance.
func (s Slot) Key() Key {
	key, _, _ := strings.Cut(string(s), " ")
	return Key(key)
}

// CheckID is an id that the instance's heartbeats may carry.
func (s Slot) CheckID() string { return strings.Replace(string(s), " ", ":", 1) }

var checkIDForm = regexp.MustCompile(`^\S+:\S+:\d{1,5}$`)

// IsCheckID reports whether id has a key, an address and a port.
func IsCheckID(id string) bool { return checkIDForm.MatchString(id) }

// ResolveCheckID finds the slot that "key:address:port" or "key:protocol:address:port" names.
// Keys and IPv6 addresses hold colons too, so it tries each reading, first those without a protocol.
// protocolOf gives the protocol of a slot's instance, or "" if it has none.
func ResolveCheckID(id string, protocolOf func(Slot) string) (Slot, bool) {
	last := strings.LastIndexByte(id, ':')
	port, err := strconv.Atoi(id[last+1:])
	if err != nil || len(id) > 4*maxNameSize {
		return "", false
	}
	for _, withProtocol := range []bool{false, true} {
		for i := range max(last, 0) {
			if id[i] != ':' {
				continue
			}
			key, named, address := Key(strings.TrimSuffix(id[:i], "|")), "", id[i+1:last]
			if withProtocol {
				named, address, _ = strings.Cut(address, ":")
			}
			slot := NewSlot(key, address, port)
			if protocol := protocolOf(slot); protocol != "" && (!withProtocol || named == protocol) {
				return slot, true
			}
		}
	}
	return "", false
}
