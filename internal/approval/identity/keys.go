// Package identity keeps this user's keys and says whose keys this machine trusts.
package identity

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const maxKeySize = 64 << 10

// Passphrase supplies the passphrase of the key at path. It is called only
// for a key that has one.
type Passphrase func(path string) ([]byte, error)

// ApproverKeyPath is where the key that this user votes with lies, or will.
func ApproverKeyPath(cfg *config.Config) string {
	return cmp.Or(string(cfg.Approvals.Key), filepath.Join(cfg.Dirs.State, "keys", "approver"))
}

// RequesterKeyPath is where the key that signs this user's requests lies, or will.
func RequesterKeyPath(cfg *config.Config) string {
	return filepath.Join(cfg.Dirs.State, "keys", "requester")
}

// ApproverKey returns the key that this user votes with. Unless the
// configuration names one, it is made on first use.
func ApproverKey(cfg *config.Config, passphrase Passphrase) (ed25519.PrivateKey, error) {
	if cfg.Approvals.Key != "" {
		return Load(string(cfg.Approvals.Key), passphrase)
	}
	return loadOrCreate(ApproverKeyPath(cfg), passphrase)
}

// RequesterKey returns the key that signs this user's requests, made on first use.
func RequesterKey(cfg *config.Config) (ed25519.PrivateKey, error) {
	return loadOrCreate(RequesterKeyPath(cfg), unattended)
}

func unattended(path string) ([]byte, error) {
	return nil, fmt.Errorf("%s signs requests unattended, so it cannot have a passphrase", path)
}

func loadOrCreate(path string, passphrase Passphrase) (ed25519.PrivateKey, error) {
	key, err := Load(path, passphrase)
	if errors.Is(err, errNoKey) {
		if key, err = Create(path, nil); errors.Is(err, fs.ErrExist) {
			return Load(path, passphrase) // another process was first
		}
	}
	return key, err
}

// Create makes a key at a path that must be free, with its public half beside it.
func Create(path string, passphrase []byte) (ed25519.PrivateKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	data, err := marshal(key, passphrase)
	if err != nil {
		return nil, err
	}
	if err := statefile.Create(path, data, 0o600); err != nil {
		return nil, err
	}
	return key, statefile.Replace(path+".pub", []byte(sshkey.Of(key)+"\n"), 0o644)
}

// Protect rewrites a key's file with another passphrase, or with none.
func Protect(path string, key ed25519.PrivateKey, passphrase []byte) error {
	data, err := marshal(key, passphrase)
	if err != nil {
		return err
	}
	return statefile.Replace(path, data, 0o600)
}

func marshal(key ed25519.PrivateKey, passphrase []byte) (data []byte, err error) {
	var block *pem.Block
	if len(passphrase) == 0 {
		block, err = ssh.MarshalPrivateKey(key, "guardexec")
	} else {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "guardexec", passphrase)
	}
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), nil
}

var errNoKey = errors.New("there is no key")

func readKeyFile(path string) ([]byte, error) {
	data, err := textfile.Read(path, maxKeySize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s; `guardexec key new` makes one", errNoKey, path)
	}
	return data, statefile.Explain(err)
}

// notAKey is the error of a key file whose content is of no use.
func notAKey(path string, data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return fmt.Errorf("the key %s is empty; %s", path, keyRemedy)
	}
	return fmt.Errorf("%s is not an OpenSSH ssh-ed25519 private key; if it is damaged, %s", path, keyRemedy)
}

const keyRemedy = "restore it from a backup, or delete it to get a new one, which must be listed wherever the old one was"

// Load reads an OpenSSH Ed25519 private key.
func Load(path string, passphrase Passphrase) (ed25519.PrivateKey, error) {
	data, err := readKeyFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := ssh.ParseRawPrivateKey(data)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		var phrase []byte
		if phrase, err = passphrase(path); err != nil {
			return nil, err
		}
		parsed, err = ssh.ParseRawPrivateKeyWithPassphrase(data, phrase)
		if errors.Is(err, x509.IncorrectPasswordError) || len(phrase) == 0 {
			return nil, fmt.Errorf("that is not the passphrase of %s", path)
		}
	}
	key, ok := parsed.(*ed25519.PrivateKey)
	if err != nil || !ok {
		return nil, notAKey(path, data)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o006 != 0 {
		return nil, fmt.Errorf("every user can read or change the key %s; run chmod 600 on it", path)
	}
	return *key, nil
}

// PublicKey returns the public half of a private key, which needs no
// passphrase. It does not trust the .pub file beside it.
func PublicKey(path string) (string, error) {
	data, err := readKeyFile(path)
	if err != nil {
		return "", err
	}
	parsed, err := ssh.ParseRawPrivateKey(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		return sshkey.Canonical(string(ssh.MarshalAuthorizedKey(locked.PublicKey)))
	}
	if key, ok := parsed.(*ed25519.PrivateKey); ok && err == nil {
		return sshkey.Of(*key), nil
	}
	return "", notAKey(path, data)
}

// OwnPublicKey returns this user's approver key, or else their requester key,
// which it makes if need be.
func OwnPublicKey(cfg *config.Config, requester bool) (string, error) {
	if !requester {
		return PublicKey(ApproverKeyPath(cfg))
	}
	key, err := RequesterKey(cfg)
	if err != nil {
		return "", err
	}
	return sshkey.Of(key), nil
}

// Protected reports whether the key at path exists, and whether it has a passphrase.
func Protected(path string) (exists, hasPassphrase bool) {
	data, err := readKeyFile(path)
	if err != nil {
		return !errors.Is(err, errNoKey), false
	}
	_, err = ssh.ParseRawPrivateKey(data)
	_, hasPassphrase = errors.AsType[*ssh.PassphraseMissingError](err)
	return true, hasPassphrase
}

// CheckKeys returns what is wrong with this user's keys. One that would be made
// on first use need not exist.
func CheckKeys(cfg *config.Config) error {
	errLocked := errors.New("it has a passphrase")
	_, approver := Load(ApproverKeyPath(cfg), func(string) ([]byte, error) { return nil, errLocked })
	if errors.Is(approver, errLocked) || errors.Is(approver, errNoKey) && cfg.Approvals.Key == "" {
		approver = nil
	}
	_, requester := Load(RequesterKeyPath(cfg), unattended)
	if errors.Is(requester, errNoKey) {
		requester = nil
	}
	return errors.Join(requester, approver)
}

// Files lists the keys and NATS logins that the configuration names, which no
// guarded command may touch.
func Files(cfg *config.Config) []string {
	paths := []config.Path{cfg.Approvals.Key, cfg.NATS.Key}
	for _, login := range cfg.NATS.Logins() {
		paths = append(paths, login.Creds, login.NKey)
	}
	return config.Strings(slices.DeleteFunc(paths, func(path config.Path) bool { return path == "" }))
}
