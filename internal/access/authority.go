package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"
)

const (
	authorityLifetime = 20 * 365 * 24 * time.Hour
	// backdating allows for clocks that are behind.
	backdating = time.Hour
)

// Authority signs a cluster's certificates.
type Authority struct{ pair tls.Certificate }

// NewAuthority returns a new authority's certificate and key, as PEM.
func NewAuthority() (cert, key []byte, err error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Lockstep authority " + rand.Text()[:8]},
		IsCA:    true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	return sign(template, authorityLifetime, tls.Certificate{})
}

// ParseAuthority reads what NewAuthority returned.
func ParseAuthority(cert, key []byte) (*Authority, error) {
	pair, err := tls.X509KeyPair(cert, key)
	if err == nil && !pair.Leaf.IsCA {
		err = errors.New("the certificate is not that of an authority")
	}
	return &Authority{pair}, err
}

// Issue returns a file for [Load]. A member's certificate also names hosts, for
// programs that check those, such as curl and browsers.
func (a *Authority) Issue(identity Identity, hosts []string, lifetime time.Duration) ([]byte, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: identity.Name, OrganizationalUnit: []string{string(identity.Role)}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if identity.Role == Member {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	cert, key, err := sign(template, lifetime, a.pair)
	for _, trusted := range a.pair.Certificate { // several, while one authority replaces another
		key = append(key, encodeCertificate(trusted)...)
	}
	return slices.Concat(cert, key), err
}

// sign makes a key and its certificate, which signs itself if there is no signer.
func sign(template *x509.Certificate, lifetime time.Duration, signer tls.Certificate) (cert, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if signer.Leaf == nil {
		signer.Leaf, signer.PrivateKey = template, private
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-backdating), time.Now().Add(lifetime)
	cert, certErr := x509.CreateCertificate(rand.Reader, template, signer.Leaf, private.Public(), signer.PrivateKey)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return encodeCertificate(cert), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), errors.Join(certErr, keyErr)
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
