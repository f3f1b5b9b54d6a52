package bundle

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"golang.org/x/crypto/ssh"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	maxKeyBytes = 64 << 10
	minRSABits  = 2048
)

// PublicKey verifies bundles.
type PublicKey struct {
	Fingerprint    string
	pem, algorithm string
}

// PrivateKey signs bundles.
type PrivateKey struct{ fingerprint, pem, algorithm string }

// GenerateKey writes a new private key to path and its public key to
// path.pub. It replaces neither.
func GenerateKey(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	private, err := privateKeyOf(key)
	if err != nil {
		return err
	}
	public, err := publicKeyOf(key.Public())
	if err != nil {
		return err
	}
	if err := statefile.Create(path, []byte(private.pem), 0o600); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	if err := statefile.Create(path+".pub", []byte(public.pem), 0o644); err != nil {
		return errors.Join(fmt.Errorf("writing %s.pub: %w", path, err), os.Remove(path))
	}
	return nil
}

// ReadPrivateKey reads an unencrypted PEM key.
func ReadPrivateKey(path string) (PrivateKey, error) {
	text, err := textfile.Read(path, maxKeyBytes)
	if err != nil {
		return PrivateKey{}, fmt.Errorf("reading the signing key: %w", err)
	}
	// Despite its package, this reads PKCS #1, PKCS #8 and SEC 1 keys.
	parsed, err := ssh.ParseRawPrivateKey(text)
	if pointer, ok := parsed.(*ed25519.PrivateKey); ok {
		parsed = *pointer
	}
	signer, ok := parsed.(crypto.Signer)
	if err != nil || !ok {
		return PrivateKey{}, fmt.Errorf("%s is not an unencrypted PEM private key; `guardexec policy bundle keygen` makes one", path)
	}
	key, err := privateKeyOf(signer)
	if err != nil {
		return PrivateKey{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// ReadPublicKeys reads the keys that the configuration lets sign a bundle.
func ReadPublicKeys(settings config.Policy) ([]PublicKey, error) {
	var keys []PublicKey
	for _, path := range settings.Keys {
		key, err := readPublicKey(string(path))
		if err != nil {
			return nil, fmt.Errorf("policy.keys: %w", err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func readPublicKey(path string) (PublicKey, error) {
	text, err := textfile.Read(path, maxKeyBytes)
	if err != nil {
		return PublicKey{}, err
	}
	block, _ := pem.Decode(text)
	if block == nil || block.Type != "PUBLIC KEY" {
		return PublicKey{}, fmt.Errorf("%s is not a PEM public key", path)
	}
	parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return PublicKey{}, fmt.Errorf("%s: %w", path, err)
	}
	key, err := publicKeyOf(parsed)
	if err != nil {
		return PublicKey{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func privateKeyOf(signer crypto.Signer) (PrivateKey, error) {
	public, err := publicKeyOf(signer.Public())
	if err != nil {
		return PrivateKey{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(signer)
	return PrivateKey{public.Fingerprint, encodePEM("PRIVATE KEY", der), public.algorithm}, err
}

// publicKeyOf takes the algorithm from the key, never from the bundle.
func publicKeyOf(key crypto.PublicKey) (PublicKey, error) {
	var algorithm string
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		if key.Curve == elliptic.P256() {
			algorithm = "ES256"
		}
	case *rsa.PublicKey:
		if key.N.BitLen() >= minRSABits {
			algorithm = "RS256"
		}
	case ed25519.PublicKey:
		algorithm = "EdDSA"
	}
	if algorithm == "" {
		return PublicKey{}, fmt.Errorf("the key must be ECDSA P-256, Ed25519, or RSA of at least %d bits", minRSABits)
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return PublicKey{fmt.Sprintf("sha256:%x", sha256.Sum256(der)), encodePEM("PUBLIC KEY", der), algorithm}, err
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
