package identity

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/confedit"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// ReadPublicKey takes a public key, or the path of a file with a public or private one.
func ReadPublicKey(keyOrPath string) (string, error) {
	line := keyOrPath
	if !strings.Contains(keyOrPath, " AAAA") {
		data, err := textfile.Read(keyOrPath, maxKeySize)
		if err != nil {
			return "", fmt.Errorf("reading the key: %w", err)
		}
		if line = string(data); strings.Contains(line, "PRIVATE KEY") {
			return PublicKey(keyOrPath)
		}
	}
	key, err := sshkey.Canonical(line)
	if err != nil {
		return "", fmt.Errorf("the key cannot be used: %w", err)
	}
	return key, nil
}

// Enrolment is an entry for the configuration. It is an approver's unless it
// is marked as a delegate's, a reviewer's, a requester's or a node's.
type Enrolment struct {
	Name, Key                           string
	Groups                              []string
	Person                              string
	Delegate, Reviewer, Requester, Node bool
	// File is the absolute path that Key was read from, if it was.
	File string
}

// IsApprover reports whether the entry is an approver's.
func (e Enrolment) IsApprover() bool { return !e.Delegate && !e.Reviewer && !e.Requester && !e.Node }

func (e Enrolment) list() string {
	switch {
	case e.Delegate:
		return "delegates"
	case e.Reviewer:
		return "reviewers"
	case e.Requester:
		return "requesters"
	case e.Node:
		return "nodes"
	}
	return "approvers"
}

// TOML returns the entry as it stands in a configuration file.
func (e Enrolment) TOML() (string, error) {
	if e.Person != "" && !e.Requester {
		return "", errors.New("only a requester has a person behind it")
	}
	if e.Delegate && len(e.Groups) == 0 {
		return "", errors.New("a delegate needs at least one group to speak for")
	}
	for _, name := range slices.Concat([]string{e.Name}, e.Groups, strings.Fields(e.Person)) {
		if err := config.CheckName(name); err != nil {
			return "", err
		}
	}
	block := fmt.Sprintf("[[%s]]\nname = %q\nkey = %q\n", e.list(), e.Name, e.Key)
	if len(e.Groups) > 0 {
		block += `groups = ["` + strings.Join(e.Groups, `", "`) + "\"]\n"
	}
	if e.Person != "" {
		block += fmt.Sprintf("person = %q\n", e.Person)
	}
	return block, nil
}

// Enrol adds an entry to the user's configuration, unless it is there. If the entry
// would put an end to the user's own key as an approver's, that key is kept where [KeptName] allows.
func Enrol(ctx context.Context, cfg *config.Config, entry Enrolment) error {
	block, err := entry.TOML()
	switch {
	case err != nil:
		return err
	case cfg.Locked:
		return fmt.Errorf("%s sets locked = true, so keys are enrolled there; --print gives the entry", cfg.Dirs.SystemFile())
	case slices.Contains(cfg.Approvals.RevokedKeys, entry.Key):
		return errors.New("that key is revoked; make a new one")
	}
	reason := fmt.Sprintf("the key %s is enrolled in %s as %s", sshkey.Fingerprint(entry.Key), entry.list(), entry.Name)
	own, _ := PublicKey(ApproverKeyPath(cfg)) // it may be yet to be made
	if entry.Reviewer && entry.Key == own {
		return errors.New("that is your own key, and a reviewer needs another; leave KEY out to have one made")
	}
	held, usable := usableKey(entry.File)
	keep := Alone(cfg) && entry.IsApprover() && entry.Key != own && usable && held == entry.Key
	return editUserConfig(ctx, cfg, reason, func(text string) string {
		if strings.Contains(string(textfile.Clean([]byte(text)))+"\n", block+"\n") {
			return text
		}
		if keep && !regexp.MustCompile(`(?m)^[^#\n]*keep_own_key_with\s*=`).MatchString(text) {
			text = addApprovalsSetting(text, fmt.Sprintf("keep_own_key_with = %q", entry.File))
		}
		return confedit.Append(text, block)
	}, func(*config.Config) bool { return true })
}

// Revoke adds a key to the user's list of revoked keys.
func Revoke(ctx context.Context, cfg *config.Config, key string) error {
	listed := func(cfg *config.Config) bool { return slices.Contains(cfg.Approvals.RevokedKeys, key) }
	if listed(cfg) {
		return nil
	}
	return editUserConfig(ctx, cfg, fmt.Sprintf("the key %s is revoked", sshkey.Fingerprint(key)), func(text string) string {
		eol := confedit.LineEnd(text)
		if list := regexp.MustCompile(`(?m)^\s*(approvals\.)?revoked_keys\s*=\s*\[`).FindStringIndex(text); list != nil {
			return fmt.Sprintf("%s%s  %q,%s", text[:list[1]], eol, key, text[list[1]:])
		}
		return addApprovalsSetting(text, fmt.Sprintf("revoked_keys = [\n  %q,\n]", key))
	}, listed)
}

// addApprovalsSetting adds to the approvals table, which may have a header, dotted keys or be missing.
func addApprovalsSetting(text, setting string) string {
	eol := confedit.LineEnd(text)
	lines := strings.ReplaceAll(setting, "\n", eol)
	if table := regexp.MustCompile(`(?m)^\x{FEFF}?\s*\[approvals\][^\r\n]*`).FindStringIndex(text); table != nil {
		return text[:table[1]] + eol + lines + text[table[1]:]
	}
	if dotted := regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*approvals\.`).FindStringIndex(text); dotted != nil {
		return text[:dotted[1]] + lines + eol + "approvals." + text[dotted[1]:]
	}
	return confedit.Append(text, "[approvals]\n"+setting+"\n")
}

// editUserConfig saves an edit only if the result loads and has the effect
// that was meant. It keeps the file's comments, mode and any link to it.
func editUserConfig(ctx context.Context, cfg *config.Config, reason string, edit func(string) string, worked func(*config.Config) bool) error {
	unlock, err := statefile.Lock(ctx, filepath.Join(cfg.Dirs.State, "config.lock"), 10*time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	path, mode := cfg.Dirs.UserFile(), fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !utf8.Valid(before) {
		before = textfile.Clean(before)
	}
	after := edit(string(before))
	if after == string(before) {
		return nil
	}
	if edited, err := config.Preview(cfg.Dirs, after); err != nil {
		return fmt.Errorf("nothing was changed, since the configuration would not load: %w", err)
	} else if !worked(edited) {
		return fmt.Errorf("nothing was changed, since the layout of %s is not understood; edit it by hand", path)
	}
	if err := auditlog.Append(ctx, cfg, audit.Record{Event: audit.PolicyChanged, By: []string{Account()}, Reason: reason}); err != nil {
		return err
	}
	return statefile.Replace(path, []byte(after), mode)
}
