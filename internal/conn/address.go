package conn

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"
)

// CleanAddress returns the plain form of a HOST:PORT as someone typed it.
func CleanAddress(typed string) (string, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(typed))
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil || number == 0 || strings.ContainsFunc(host, foreignToHost) {
		return "", fmt.Errorf("%q is not an address: write HOST:PORT, such as 127.0.0.1:9001", typed)
	}
	if !strings.Contains(host, "%") { // an IPv6 zone names an interface, case and all
		host = strings.ToLower(host)
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

// CleanReachable is CleanAddress for an address at which others are to reach a member.
func CleanReachable(typed string) (string, error) {
	address, err := CleanAddress(typed)
	if host, _, _ := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return "", fmt.Errorf("%s names no host: give the address at which others reach it", address)
	}
	return address, err
}

func foreignToHost(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_:%", r)
}
