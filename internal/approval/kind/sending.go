package kind

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/secretname"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/parse"
)

// inherited names the variables of the environment whose values are in the
// command's words and may be secret. At the exec gate only the values are left.
func (c *command) inherited() []string {
	names := slices.Clone(c.Expands)
	for value, name := range c.input.Facts.Inherited {
		if slices.ContainsFunc(c.Args, func(arg string) bool { return strings.Contains(arg, value) }) {
			names = append(names, strings.Trim(name, "${…}"))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), among("plain-variables"))
}

// sendsOnlyWork refuses a command that passes on anything but the request's own
// words, the project's files and what the project's tools print.
func (c *command) sendsOnlyWork(exempt ...string) error {
	for _, name := range c.inherited() {
		if !slices.Contains(exempt, name) {
			return fmt.Errorf("it sends $%s", name)
		}
	}
	reads := slices.Clone(c.Reads)
	for _, origin := range c.Inputs {
		foreign := slices.ContainsFunc(origin.Effects, func(effect string) bool {
			return oneOf(effect, string(spec.Queries), string(spec.Downloads), string(spec.ReadsCredentials), string(spec.DumpsEnvironment))
		})
		if foreign && origin.Program != c.Program || len(origin.Effects) == 0 && origin.Program != "" {
			return fmt.Errorf("it sends what %s prints", origin.Program)
		}
		reads = append(reads, origin.Reads...)
	}
	// A variable may also arrive through echo or a here-document.
	for _, source := range c.others(func(other *command) bool {
		return other.Remote == c.Remote && other.Program != c.Program && slices.ContainsFunc(c.Inputs, func(o parse.Origin) bool { return o.Program == other.Program })
	}) {
		if names := source.inherited(); len(names) > 0 {
			return fmt.Errorf("it may send $%s", names[0])
		}
	}
	for _, read := range reads {
		if err := c.sendable(read); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) sendable(read parse.Path) error {
	switch {
	case read.Zone == parse.ZoneStream:
		return nil
	case namesSecret(read.Relative + "/" + filepath.Base(read.Path)), strings.HasSuffix(read.Path, "/.git/config"):
		return errSecret
	case read.Zone == parse.ZoneRemote && areaOf(read.Path).work:
		return nil
	case read.Zone != parse.ZoneWorkspace && read.Zone != parse.ZoneTemp:
		return errors.New("it sends a file from outside the workspace")
	case read.Recursive && read.IsDir:
		return c.holdsNoSecret(read.Path)
	}
	return nil
}

// holdsCredential reports whether words have a token among them. Once they are
// put another way the token may not be recognised, so they must not enter a kind.
func holdsCredential(words ...string) bool {
	text := shellquote.Join(words)
	return tokenmask.Text(text) != text
}

var pathWords = pattern(`[^\s/'"=:()|;]+`)

// namesSecret reports whether a path, or text that holds one, has a secret's name in it.
func namesSecret(text string) bool {
	return slices.ContainsFunc(pathWords().FindAllString(text, -1), secretName)
}

func secretName(name string) bool {
	return (secretname.Is(strings.ToLower(name)) || is("secret-names", name)) && !is("public-names", name)
}

// holdsNoSecret looks at the names in a directory that would be sent whole.
func (c *command) holdsNoSecret(dir string) error {
	left, excluded := 50_000, c.values("--exclude")
	if c.has("--filter", "--include-from") || slices.ContainsFunc(c.values("--include"), func(name string) bool { return name == "*" || namesSecret(name) }) {
		excluded = nil
	}
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		skipped := file != dir && slices.ContainsFunc(excluded, func(pattern string) bool {
			matched, _ := filepath.Match(strings.TrimSuffix(pattern, "/"), entry.Name()) // a bad pattern excludes nothing
			return matched && (entry.IsDir() || !strings.HasSuffix(pattern, "/"))
		})
		switch left--; {
		case entry.IsDir() && (skipped || is("unsearched", entry.Name())):
			return fs.SkipDir
		case c.Program == "scp" && entry.Type() == fs.ModeSymlink:
			return fmt.Errorf("it follows the link %s", file)
		case left < 0:
			return fmt.Errorf("%s has too many files to look through", dir)
		case !skipped && file != dir && secretName(entry.Name()):
			return fmt.Errorf("it sends %s, which may hold secrets", file)
		}
		return nil
	})
}
