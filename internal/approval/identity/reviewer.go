package identity

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/guardexec/guardexec/internal/config"
)

// ReviewerKeyPath is where this account's automatic reviewer keeps its key.
func ReviewerKeyPath(cfg *config.Config) string {
	return filepath.Join(cfg.Dirs.State, "keys", "reviewer")
}

// ReviewerPublicKey returns the public half of that key, which it makes if need be.
func ReviewerPublicKey(cfg *config.Config) (string, error) {
	if _, err := Create(ReviewerKeyPath(cfg), nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return PublicKey(ReviewerKeyPath(cfg))
}
