package bundle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
	teamlist "github.com/guardexec/guardexec/internal/team/follow"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const lockDeadline = 30 * time.Second

// Updater takes a machine's bundle from its sources.
type Updater struct {
	Config *config.Config
	// recheck has an offer checked again although it was seen before.
	recheck bool
}

// LoadConfig loads the configuration after bringing the bundle up to date, so
// that it holds the bundle's people. A bad update or an outage is not an error:
// the last good bundle stays.
func LoadConfig(ctx context.Context, dirs config.Dirs) (*config.Config, error) {
	return loadFresh(ctx, dirs, config.Load, nil)
}

// LoadToJudge is LoadConfig for a command: see [config.LoadToJudge] and [service.Haste].
func LoadToJudge(ctx context.Context, dirs config.Dirs, haste *service.Haste) (*config.Config, error) {
	return loadFresh(ctx, dirs, config.LoadToJudge, haste)
}

func loadFresh(ctx context.Context, dirs config.Dirs, load func(config.Dirs) (*config.Config, error), haste *service.Haste) (*config.Config, error) {
	settings, err := load(dirs)
	if err != nil {
		return nil, err
	}
	settings = teamlist.IfDue(ctx, settings, haste) // the team's list says whether there is a bundle
	if changed, err := (Updater{Config: settings}).refresh(ctx, haste); err != nil || !changed {
		return settings, err
	}
	return load(dirs)
}

// refresh looks at the file, and at NATS if that is due.
func (u Updater) refresh(ctx context.Context, haste *service.Haste) (changed bool, err error) {
	if changed, err = u.readFile(ctx); err != nil {
		return false, err
	}
	if !u.Config.Policy.Follow || !u.due() {
		return changed, nil
	}
	if state, err := readCurrent(u.Config); err != nil || state.Bundle == nil {
		haste = nil // nothing can be judged without one
	}
	var fetched bool
	haste.Ask(ctx, u.Config, func(ctx context.Context) { fetched, err = u.Fetch(ctx) })
	if errors.Is(err, ErrUnavailable) {
		err = nil
	}
	return changed || fetched, err
}

// Status looks at every source now. It returns the state after that, and what
// is wrong with the sources.
func (u Updater) Status(ctx context.Context) (state *State, troubles []string, err error) {
	u.recheck = true
	if _, err = u.readFile(ctx); err == nil && u.Config.Policy.Follow {
		_, err = u.Fetch(ctx)
	}
	if errors.Is(err, ErrUnavailable) {
		troubles = append(troubles, err.Error())
	} else if err != nil {
		return nil, nil, err
	}
	if state, err = readCurrent(u.Config); err != nil {
		return nil, nil, err
	}
	if refusal := state.Offers[FromFile].Refusal; refusal != "" && u.Config.Policy.Bundle != "" {
		troubles = append(troubles, refusal)
	}
	if refusal := state.Offers[FromNATS].Refusal; refusal != "" && u.Config.Policy.Follow {
		troubles = append(troubles, refusal)
	}
	return state, troubles, nil
}

func (u Updater) readFile(ctx context.Context) (changed bool, err error) {
	if u.Config.Policy.Bundle == "" {
		return false, nil
	}
	packed, unreadable := ReadFile(string(u.Config.Policy.Bundle))
	return u.offer(ctx, FromFile, packed, unreadable)
}

// due lets one process in each period ask NATS, so that an outage delays one
// command and not all. With no bundle there is nothing to lose by asking.
func (u Updater) due() bool {
	stamp := u.Config.Dirs.BundleFile() + ".asked"
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < time.Duration(u.Config.Policy.Refresh) {
		state, err := readCurrent(u.Config)
		return err != nil || state.Bundle == nil
	}
	_ = statefile.Replace(stamp, nil, 0o600) // without it we only ask more often
	return true
}

// offer takes a bundle if it is good and newer, and audits the outcome once.
func (u Updater) offer(ctx context.Context, source Source, packed []byte, unreadable error) (changed bool, err error) {
	keys, err := ReadPublicKeys(u.Config.Policy)
	if err != nil {
		return false, err
	}
	offer := Offer{ID: offerID(packed, unreadable, keys), Time: time.Now().UTC()}
	if state, err := readState(u.Config.Dirs, keys); err != nil || state.Offers[source].ID == offer.ID && !u.recheck {
		return false, err
	}
	unlock, err := statefile.Lock(ctx, u.Config.Dirs.BundleFile()+".lock", lockDeadline)
	if err != nil {
		return false, err
	}
	defer unlock()
	state, err := readState(u.Config.Dirs, keys)
	if err != nil {
		return false, err
	}
	last := state.Offers[source]
	if last.ID == offer.ID && !u.recheck {
		return true, nil // another process got here first, and may have taken it
	}
	var update *Bundle
	refusal := unreadable
	if refusal == nil {
		update, refusal = u.examine(packed, keys, state.Bundle)
	}
	switch {
	case refusal != nil:
		offer.Refusal = fmt.Sprintf("the bundle from %s was refused: %v", u.name(source), refusal)
		if offer.ID == last.ID && offer.Refusal == last.Refusal {
			return false, nil
		}
		err = auditlog.Append(ctx, u.Config, refusalRecord(packed, offer.Refusal))
	case update != nil:
		state.Bundle = update
		err = auditlog.Append(ctx, u.Config, audit.Record{
			Event: audit.PolicyChanged, Policy: update.Digest(), By: []string{update.Signer},
			Reason: fmt.Sprintf("revision %d of the bundle from %s is in force", update.Revision, u.name(source)),
		})
	}
	if err != nil {
		return false, err
	}
	state.Offers[source] = offer
	return update != nil, state.save(u.Config.Dirs)
}

// examine returns the bundle if it is to replace the current one.
func (u Updater) examine(packed []byte, keys []PublicKey, current *Bundle) (*Bundle, error) {
	b, err := Open(packed, keys)
	if err != nil {
		return nil, err
	}
	// The same content under another listed key is taken, so that the old key can go.
	if newer, err := b.replaces(current); err != nil || !newer && b.Signer == current.Signer {
		return nil, err
	}
	if err := config.CheckPeople(peopleName, b.People, &u.Config.Dirs); err != nil {
		return nil, err
	}
	return b, nil
}

func (u Updater) name(source Source) string {
	if source == FromFile {
		return string(u.Config.Policy.Bundle)
	}
	return "NATS"
}

func refusalRecord(packed []byte, reason string) audit.Record {
	return audit.Record{Event: audit.PolicyRefused, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed)), Reason: reason}
}

func offerID(packed []byte, unreadable error, keys []PublicKey) string {
	hash := sha256.New()
	fmt.Fprintln(hash, unreadable, keys)
	hash.Write(packed)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// ReadFile reads a bundle's bytes. It never blocks on a named pipe.
func ReadFile(path string) ([]byte, error) {
	return textfile.ReadRaw(path, MaxBytes)
}
