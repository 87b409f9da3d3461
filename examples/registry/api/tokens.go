package api

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/registry/schema"
)

// clockLeeway allows for an issuer whose clock differs.
const clockLeeway = time.Minute

// signatures are those of public keys only.
var signatures = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Tokens says which JSON Web Tokens are accepted.
type Tokens struct {
	// KeyFile holds public keys or certificates as PEM: several, while one replaces another.
	KeyFile string
	// Issuer and Audience are checked if they are set.
	Issuer, Audience string
}

// claims has scopes under either usual name, as a list or as one string with spaces.
type claims struct {
	jwt.RegisteredClaims

	Scope jwt.ClaimStrings `json:"scope"`
	Scp   jwt.ClaimStrings `json:"scp"`
}

// Check reads the keys, and returns the check for a node.
func (t Tokens) Check() (cluster.TokenCheck, error) {
	keys, err := readKeys(t.KeyFile)
	if err != nil {
		return nil, err
	}
	options := []jwt.ParserOption{jwt.WithValidMethods(signatures), jwt.WithExpirationRequired(), jwt.WithLeeway(clockLeeway), jwt.WithIssuer(t.Issuer)}
	if t.Audience != "" {
		options = append(options, jwt.WithAudience(t.Audience))
	}
	parser := jwt.NewParser(options...)
	return func(_ context.Context, token string) (string, error) {
		var c claims
		if _, err := parser.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return keys, nil }); err != nil {
			return "", err
		}
		return schema.TokenPrincipal(strings.Fields(strings.Join(append(c.Scope, c.Scp...), " "))), nil
	}, nil
}

func readKeys(path string) (set jwt.VerificationKeySet, err error) {
	if path == "" {
		return set, errors.New("no file is given, and an issuer or an audience needs one")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return set, err
	}
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		key, err := parseKey(block)
		if err != nil {
			return set, fmt.Errorf("%s: %w", path, err)
		}
		set.Keys = append(set.Keys, key)
	}
	if len(set.Keys) == 0 {
		return set, fmt.Errorf("%s holds no PEM: give a public key or a certificate", path)
	}
	return set, nil
}

func parseKey(block *pem.Block) (jwt.VerificationKey, error) {
	switch block.Type {
	case "PUBLIC KEY":
		return x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return certificate.PublicKey, nil
	default:
		return nil, fmt.Errorf("it holds a %s: give only public keys or certificates", block.Type)
	}
}
