// Package sshkey reads and writes Ed25519 public keys as OpenSSH does.
package sshkey

import (
	"crypto/ed25519"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Parse reads one line such as "ssh-ed25519 AAAA… comment".
func Parse(line string) (ed25519.PublicKey, error) {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil || len(options) > 0 || strings.TrimSpace(string(rest)) != "" {
		return nil, errors.New(`it is not a public key like "ssh-ed25519 AAAA…"`)
	}
	if inner, ok := key.(ssh.CryptoPublicKey); ok && key.Type() == ssh.KeyAlgoED25519 {
		if public, ok := inner.CryptoPublicKey().(ed25519.PublicKey); ok {
			return public, nil
		}
	}
	return nil, errors.New("it is a key of type " + key.Type() + ", and only ssh-ed25519 is accepted")
}

// Canonical drops a key's comment and spacing, so that keys compare as strings.
func Canonical(line string) (string, error) {
	public, err := Parse(line)
	if err != nil {
		return "", err
	}
	return format(public), nil
}

// Of returns the canonical public key of a private key.
func Of(private ed25519.PrivateKey) string {
	return format(ed25519.PublicKey(private[ed25519.SeedSize:]))
}

func format(public ed25519.PublicKey) string {
	key, _ := ssh.NewPublicKey(public) // fails only for a key of the wrong size
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// Verify reports whether the key, in canonical form, signed the message.
func Verify(key string, message, signature []byte) bool {
	public, err := Parse(key)
	return err == nil && format(public) == key && ed25519.Verify(public, message, signature)
}

// Fingerprint is a key's short name, as ssh-keygen -l prints it.
func Fingerprint(key string) string {
	parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key))
	if err != nil {
		return "(not a key)"
	}
	return ssh.FingerprintSHA256(parsed)
}
