package grant

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// keptFor is how long the line in a host's prompt can be used.
const keptFor = 7 * 24 * time.Hour

// offerID is a digest, so whoever changes a kept offer cannot get it signed in place of the one that was shown.
func offerID(text string) string {
	const digits = 16
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}

// Keep stores an offer, which grants nothing, and returns the id by which a person accepts it.
func (s Store) Keep(offer Offer) (string, error) {
	entries, _ := os.ReadDir(s.dir("offer")) // what stays behind only takes up room
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.Remove(filepath.Join(s.dir("offer"), entry.Name()))
		}
	}
	id := offerID(offer.Text())
	file, now := filepath.Join(s.dir("offer"), id), time.Now()
	if data, err := textfile.Read(file, broker.MaxScopeBytes); err == nil && string(data) == offer.Text() {
		return id, os.Chtimes(file, now, now)
	}
	return id, statefile.Replace(file, []byte(offer.Text()), 0o600)
}

// Kept returns the offer that Keep stored.
func (s Store) Kept(id string) (Offer, error) {
	data, err := textfile.Read(filepath.Join(s.dir("offer"), filepath.Base(id)), broker.MaxScopeBytes)
	if err != nil || offerID(string(data)) != id {
		return Offer{}, fmt.Errorf("there is no offer %.40q; give the command instead, with -c TEXT", id)
	}
	scope, err := broker.ParseScope(string(data))
	if err != nil {
		return Offer{}, err
	}
	return Offer{Scope: *scope}, nil
}
