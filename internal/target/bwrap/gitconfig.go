package bwrap

import (
	"bytes"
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

	"github.com/guardexec/guardexec/internal/text/glob"
)

// A repository's configuration names programs, so no command may write the real
// file. Git gets a copy, through a link that is mounted in its place. When the command
// has ended, the settings that can run nothing are carried over, and any other is reported.

// copiesInside is where a command finds the copies.
const copiesInside = "/dev/.guardexec-git"

const maxGitConfigBytes = 1 << 20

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

func (s Config) carryChanges(real string, before, after []byte, named []string) error {
	was, wasErr := s.gitSettings(before)
	now, err := s.gitSettings(after)
	if err := errors.Join(wasErr, err); err != nil {
		return fmt.Errorf("the command's change to %s was not kept: %w", real, err)
	}
	known := slices.Concat(slices.Concat(slices.Collect(maps.Values(was))...), named)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	var dropped []string
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if slices.Equal(was[key], now[key]) {
			continue
		}
		if !mayCarry(key, now[key], known) || s.setGitSetting(real, key, now[key]) != nil {
			dropped = append(dropped, key)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	return fmt.Errorf("the sandbox did not keep the change to %.300s in %s, since such a setting can make git run a program or send work elsewhere. "+
		"To ask a person for it, run the command again with --elevated", strings.Join(dropped, ", "), real)
}

// mayCarry takes an address only from the judged commands or the old settings.
func mayCarry(key string, values, known []string) bool {
	among := func(patterns string) bool {
		return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool { return glob.Match(pattern, strings.ReplaceAll(key, "/", "_")) })
	}
	isNew := func(value string) bool {
		isName := !strings.HasSuffix(key, "url") && !strings.ContainsAny(value, ":/") && !strings.HasPrefix(value, "-")
		return !isName && (!slices.Contains(known, value) || strings.Contains(value, "::"))
	}
	return among(harmlessSettings) || among(addressSettings) && !slices.ContainsFunc(values, isNew)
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
