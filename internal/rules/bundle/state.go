package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Source is where a bundle comes from.
type Source string

// The sources.
const (
	FromFile Source = "file"
	FromNATS Source = "nats"
)

// State is what a machine remembers. It is one file, so that rules and people
// change together or not at all.
type State struct {
	Version int `json:"v"`
	// Bundle is the last good bundle, or nil.
	Bundle *Bundle `json:"bundle"`
	// Offers holds the last offer from each source, so that each is checked and
	// audited once.
	Offers map[Source]Offer `json:"offers"`
}

// Offer is a bundle that a source presented.
type Offer struct {
	// ID covers its bytes and the keys that it was checked against.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Refusal is why it was not taken.
	Refusal string `json:"refusal,omitempty"`
}

// readCurrent returns the state, without a bundle whose signer is no longer listed.
func readCurrent(settings *config.Config) (*State, error) {
	keys, err := ReadPublicKeys(settings.Policy)
	if err != nil {
		return nil, err
	}
	return readState(settings.Dirs, keys)
}

func readState(dirs config.Dirs, keys []PublicKey) (*State, error) {
	state := &State{Version: formatVersion, Offers: map[Source]Offer{}}
	data, err := os.ReadFile(dirs.BundleFile())
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	} else if err != nil {
		return nil, statefile.Explain(err)
	}
	if err := json.Unmarshal(data, state); (err != nil || state.Offers == nil) && state.Version <= formatVersion {
		return nil, fmt.Errorf("%s is damaged; delete it to take the bundle afresh", dirs.BundleFile())
	}
	if state.Version != formatVersion {
		return nil, fmt.Errorf("%s has format version %d, and this build reads version %d", dirs.BundleFile(), state.Version, formatVersion)
	}
	if state.Bundle != nil && !slices.ContainsFunc(keys, func(key PublicKey) bool { return key.Fingerprint == state.Bundle.Signer }) {
		state.Bundle = nil
	}
	return state, nil
}

func (s *State) save(dirs config.Dirs) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return statefile.Replace(dirs.BundleFile(), append(data, '\n'), 0o600)
}

// InForce returns the last good bundle. Having none is an error: the rules that
// it should bring would be missing.
func InForce(settings *config.Config) (*Bundle, error) {
	s, err := readCurrent(settings)
	if err != nil {
		return nil, err
	}
	if s.Bundle != nil {
		return s.Bundle, nil
	}
	for _, source := range []Source{FromFile, FromNATS} {
		if refusal := s.Offers[source].Refusal; refusal != "" {
			return nil, fmt.Errorf("this machine needs a policy bundle and has no good one: %s", refusal)
		}
	}
	return nil, errors.New("this machine needs a policy bundle and has none yet; `guardexec policy bundle status` says why")
}
