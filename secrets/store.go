package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	storeVersion = 1
	// storeHeader starts the plain text. It holds the name so that a file
	// cannot be passed off as a secret that is bound to other programs.
	storeHeader = "guardexec-secret v%d %s\n"
	storeSuffix = ".age"
)

// Store keeps each secret in an age-encrypted file of its own, so writers need
// no lock and names are listed without decrypting anything.
type Store struct {
	// Dir holds the files and their key. It is made on first use.
	Dir string
}

// Set stores a value, in place of any earlier one.
func (s Store) Set(name, value string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := checkValue(name, value); err != nil {
		return err
	}
	key, err := s.keyForWriting()
	if err != nil {
		return err
	}
	var sealed bytes.Buffer
	plain, err := age.Encrypt(&sealed, key.Recipient())
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(plain, storeHeader+"%s", storeVersion, name, value)
	if err := errors.Join(err, plain.Close()); err != nil {
		return err
	}
	return statefile.Replace(s.path(name), sealed.Bytes(), 0o600)
}

// Remove deletes a secret.
func (s Store) Remove(name string) error {
	if err := s.Check(name); err != nil {
		return err
	}
	if err := os.Remove(s.path(name)); err != nil {
		return err
	}
	return statefile.SyncDir(s.Dir)
}

// Names lists the stored secrets, sorted.
func (s Store) Names() ([]string, error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), storeSuffix); ok && CheckName(name) == nil {
			names = append(names, name)
		}
	}
	return names, err
}

// Check returns an error that is ErrMissing unless name is stored.
func (s Store) Check(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	_, err := os.Stat(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("secret %s %w", name, ErrMissing)
	}
	return err
}

func (s Store) get(name string) (string, error) {
	plain, err := s.decrypt(s.path(name))
	if err != nil {
		return "", fmt.Errorf("secret %s cannot be decrypted: %w", name, err)
	}
	var version int
	var storedName string
	if _, err := fmt.Sscanf(plain, storeHeader, &version, &storedName); version > storeVersion {
		return "", fmt.Errorf("secret %s has format %d and this build knows %d: upgrade guardexec", name, version, storeVersion)
	} else if err != nil || storedName != name {
		return "", fmt.Errorf("%s was not stored as secret %s; set it again", s.path(name), name)
	}
	_, value, _ := strings.Cut(plain, "\n")
	return value, nil
}

func (s Store) decrypt(path string) (string, error) {
	key, err := s.key()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	reader, err := age.Decrypt(file, key)
	if err != nil {
		// The library's message quotes the file, which someone may have saved in the clear.
		return "", fmt.Errorf("%s is damaged, or is not for the key in %s", path, s.keyPath())
	}
	plain, err := io.ReadAll(io.LimitReader(reader, 2*MaxValueSize))
	return string(plain), err
}

func (s Store) key() (*age.X25519Identity, error) {
	text, err := textfile.Read(s.keyPath(), 4<<10)
	if err != nil {
		return nil, err
	}
	key, err := age.ParseX25519Identity(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, fmt.Errorf("%s is not an age key", s.keyPath())
	}
	return key, nil
}

func (s Store) keyForWriting() (*age.X25519Identity, error) {
	if key, err := s.key(); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	// Of several first writers one makes the key, and all use that one.
	if err := statefile.Create(s.keyPath(), []byte(key.String()+"\n"), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return s.key()
}

func (s Store) path(name string) string { return filepath.Join(s.Dir, name+storeSuffix) }

func (s Store) keyPath() string { return filepath.Join(s.Dir, "key.txt") }
