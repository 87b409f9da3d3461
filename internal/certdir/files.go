package certdir

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"github.com/lockstep/lockstep/internal/newfile"
)

func create(path string, content []byte) error {
	return newfile.Write(path, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	}, nil)
}

// readPEM drops the byte order mark that some editors add.
func readPEM(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

func readCertificate(path string) (*x509.Certificate, error) {
	content, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	return firstCertificate(path, content)
}

func firstCertificate(path string, content []byte) (*x509.Certificate, error) {
	if block, _ := pem.Decode(content); block != nil {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			return cert, nil
		}
	}
	return nil, fmt.Errorf("%s does not begin with a certificate: move it away, or put the right file back", path)
}

func hostsOf(cert *x509.Certificate) []string {
	hosts := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return union(hosts)
}

// union is sorted, and writes each IP address in its one plain form.
func union(lists ...[]string) []string {
	hosts := slices.Concat(lists...)
	for i, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			hosts[i] = ip.String()
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
