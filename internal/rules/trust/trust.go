// Package trust remembers which project policies a person has trusted.
package trust

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

const formatVersion = 1

type record struct {
	Version   int    `json:"v"`
	Workspace string `json:"workspace"`
	Digest    string `json:"digest"`
}

// Trust records that the workspace's policy with this digest may widen
// verdicts. It replaces any digest trusted before.
func Trust(stateDir, workspace, digest string) error {
	data, err := json.Marshal(record{Version: formatVersion, Workspace: workspace, Digest: digest})
	if err != nil {
		return err
	}
	return statefile.Replace(path(stateDir, workspace), append(data, '\n'), 0o600)
}

// Revoke forgets the workspace's trusted digest, if it has one.
func Revoke(stateDir, workspace string) error {
	if err := os.Remove(path(stateDir, workspace)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Trusted returns the digest that is trusted for the workspace, or "".
func Trusted(stateDir, workspace string) (string, error) {
	file := path(stateDir, workspace)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var stored record
	if err := json.Unmarshal(data, &stored); err != nil && stored.Version <= formatVersion {
		return "", fmt.Errorf("%s is damaged; run guardexec policy trust again: %w", file, err)
	}
	if stored.Version != formatVersion {
		return "", fmt.Errorf("%s has format version %d, and this build reads version %d", file, stored.Version, formatVersion)
	}
	return stored.Digest, nil
}

func path(stateDir, workspace string) string {
	return filepath.Join(stateDir, "trust", fmt.Sprintf("%x.json", sha256.Sum256([]byte(workspace))))
}
