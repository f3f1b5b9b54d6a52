package bwrap

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/text/glob"
)

// A repository's configuration names programs, so no command may write the real
// file. Git gets a copy, through a link that is mounted in its place. When the command
// has ended, the settings that can run nothing are carried over, and any other is reported.

// copiesInside is where a command finds the copies.
const copiesInside = "/dev/.guardexec-git"

const maxGitConfigBytes = 1 << 20

// lockPatience is how long another git may hold the lock on a configuration.
const lockPatience = 5 * time.Second

// harmlessSettings can neither start a program nor send work to a new place.
const harmlessSettings = `branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base branch.*.gh-merge-base
	branch.autosetupmerge branch.autosetuprebase remote.*.fetch remote.*.tagopt remote.*.prune submodule.*.active
	user.name user.email pull.rebase pull.ff push.default push.autosetupremote fetch.prune rebase.autostash rebase.autosquash
	core.autocrlf core.eol core.filemode core.ignorecase core.quotepath init.defaultbranch merge.conflictstyle rerere.enabled
	color.* advice.* lfs.repositoryformatversion`

// addressSettings name a remote or its address.
const addressSettings = `branch.*.remote branch.*.pushremote remote.pushdefault remote.*.url remote.*.pushurl submodule.*.url`

// gitCopies are one command's copies of the configuration of its repositories.
type gitCopies struct {
	dir    string
	real   []string
	before [][]byte
}

func (s Config) copyGitConfigs(real []string) (*gitCopies, error) {
	dir, err := os.MkdirTemp(s.Session.dir, "git-")
	copies := &gitCopies{dir: dir, real: real}
	for i := 0; i < len(real) && err == nil; i++ {
		var text []byte
		if text, err = readPlain(real[i]); err == nil {
			name := strconv.Itoa(i)
			err = errors.Join(os.WriteFile(filepath.Join(dir, name), text, 0o600), os.Symlink(copiesInside+"/"+name, filepath.Join(dir, name+".link")))
		}
		copies.before = append(copies.before, text)
	}
	return copies, err
}

// readPlain follows no link and waits for no pipe, since a command may have put one there.
func readPlain(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxGitConfigBytes {
		return nil, fmt.Errorf("%s is no plain file of up to 1 MiB", path)
	}
	return io.ReadAll(io.LimitReader(file, maxGitConfigBytes))
}

// carryOver keeps what may be kept, and names the rest. named lists the words of the commands that were judged.
func (c *gitCopies) carryOver(s Config, named []string) error {
	var errs []error
	for i, real := range c.real {
		after, err := readPlain(filepath.Join(c.dir, strconv.Itoa(i)))
		if err == nil && !bytes.Equal(after, c.before[i]) {
			err = s.carryChanges(real, c.before[i], after, named)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// changedBeside warns of each risky change to a real file. Git outside saves it under
// a new inode, which lifts the mount, so the change may be the command's.
func (c *gitCopies) changedBeside(s Config) (warnings []string) {
	for i, real := range c.real {
		after, err := readPlain(real)
		if err == nil && bytes.Equal(after, c.before[i]) {
			continue
		}
		_, risky, unread := s.sortChanges(c.before[i], after, nil)
		if err != nil || unread != nil {
			risky = []string{"its content"}
		}
		if len(risky) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s changed while the command ran. Unless you changed %.300s, inspect it before using the repository", real, strings.Join(risky, ", ")))
		}
	}
	return warnings
}

func (s Config) carryChanges(real string, before, after []byte, named []string) error {
	kept, dropped, err := s.sortChanges(before, after, named)
	if err == nil && len(kept) > 0 {
		err = s.saveGitSettings(real, kept)
	}
	if err != nil {
		return fmt.Errorf("the command's change to %s was not kept: %w", real, err)
	}
	if len(dropped) == 0 {
		return nil
	}
	return fmt.Errorf("the sandbox did not keep the change to %.300s in %s, since such a setting can make git run a program or send work elsewhere. "+
		"To ask a person for it, run the command again with --elevated", strings.Join(dropped, ", "), real)
}

// sortChanges returns the new values of the changed settings that are safe, and the names of the others.
// An address is safe only if the judged commands or the old settings give it.
func (s Config) sortChanges(before, after []byte, named []string) (safe map[string][]string, risky []string, err error) {
	was, wasErr := s.gitSettings(before)
	now, err := s.gitSettings(after)
	if err := errors.Join(wasErr, err); err != nil {
		return nil, nil, err
	}
	known := append([]string{"."}, named...)
	for key, values := range was {
		if isAmong(key, addressSettings) {
			known = append(known, values...)
		}
	}
	isNew := func(value string) bool { return !slices.Contains(known, value) || strings.Contains(value, "::") }
	// Git takes a name that is no remote's for a path.
	var remotes []string
	for key, values := range now {
		if isAmong(key, "remote.*.url") && (slices.Equal(values, was[key]) || !slices.ContainsFunc(values, isNew)) {
			remotes = append(remotes, strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url"))
		}
	}
	safe = map[string][]string{}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		leadsElsewhere := func(value string) bool {
			return isNew(value) && (strings.HasSuffix(key, "url") || !slices.Contains(remotes, value))
		}
		switch {
		case slices.Equal(was[key], now[key]):
		case isAmong(key, harmlessSettings), isAmong(key, addressSettings) && !slices.ContainsFunc(now[key], leadsElsewhere):
			safe[key] = now[key]
		default:
			risky = append(risky, key)
		}
	}
	return safe, risky, nil
}

func isAmong(key, patterns string) bool {
	return glob.MatchAny(strings.Fields(patterns), strings.ReplaceAll(key, "/", "_"))
}

// saveGitSettings changes the real file in place, under git's lock. Git itself would
// rename a new file over it, which lifts the mount on it in every running sandbox.
func (s Config) saveGitSettings(real string, settings map[string][]string) error {
	lock := real + ".lock"
	err := makeFile(lock)
	for deadline := time.Now().Add(lockPatience); errors.Is(err, os.ErrExist) && time.Now().Before(deadline); err = makeFile(lock) {
		time.Sleep(20 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	defer os.Remove(lock)
	text, err := readPlain(real)
	if err != nil {
		return err
	}
	draft := filepath.Join(s.Session.dir, "git-draft-"+rand.Text())
	defer os.Remove(draft)
	err = os.WriteFile(draft, text, 0o600)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		err = errors.Join(err, s.setGitSetting(draft, key, settings[key]))
	}
	text, unread := readPlain(draft)
	if err := errors.Join(err, unread); err != nil {
		return err
	}
	file, err := os.OpenFile(real, os.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(text); err == nil {
		err = file.Truncate(int64(len(text)))
	}
	return errors.Join(err, file.Close())
}

func (s Config) gitSettings(text []byte) (map[string][]string, error) {
	listed, err := s.git("/", text, "config", "--file", "-", "--no-includes", "--list", "-z")
	settings := map[string][]string{}
	for entry := range strings.FieldsFuncSeq(string(listed), func(r rune) bool { return r == 0 }) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		settings[key] = append(settings[key], value)
	}
	return settings, err
}

func (s Config) setGitSetting(file, key string, values []string) (err error) {
	change := func(args ...string) {
		_, failed := s.git("/", nil, append([]string{"config", "--file", file}, args...)...)
		err = errors.Join(err, failed)
	}
	if len(values) == 0 {
		change("--unset-all", "--", key)
		return nil // it may be gone already
	}
	change("--replace-all", "--", key, values[0])
	for _, value := range values[1:] {
		change("--add", "--", key, value)
	}
	return err
}
