package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"
	"mvdan.cc/sh/v3/syntax"

	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/internal/text/tomlfile"
)

// Rule is one of [[rules]].
type Rule struct {
	// Command holds words, quoted as for a shell. A last * is any further words.
	Command string `toml:"command"`
	// Verdict is "allow", "ask" or "deny".
	Verdict string `toml:"verdict"`
	// Reason is what the agent is told.
	Reason string `toml:"reason,omitempty"`
	// Workspace is the only workspace in which the rule holds. Without it, the rule holds in all.
	Workspace Path `toml:"workspace,omitempty"`
	// FromUser is set for a rule of the user's file.
	FromUser bool `toml:"-"`
}

// maxRuleBytes bounds the work of parsing and matching one rule.
const maxRuleBytes = 4096

// Words splits Command. With open set, any further words match too.
func (r Rule) Words() (words []string, open bool, err error) {
	if len(r.Command) > maxRuleBytes {
		return nil, false, fmt.Errorf("it is past the limit of %d bytes", maxRuleBytes)
	}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(r.Command)) {
		if err != nil {
			return nil, false, errors.New("it must be the words of one command, with no operator, redirect or open quote")
		}
		if open {
			return nil, false, errStar
		}
		if open = word.Lit() == "*"; open {
			continue
		}
		text, err := plainText(word.Parts, false)
		if err != nil {
			return nil, false, err
		}
		words = append(words, text)
	}
	switch {
	case len(words) == 0 || words[0] == "":
		return nil, false, errors.New("it must start with a program's name")
	case strings.Contains(words[0], "="):
		return nil, false, errors.New("it must start with a program's name, since variables are judged by themselves")
	}
	return words, open, nil
}

var errStar = errors.New("* may stand only as the whole last word; quote it to mean a star")

// isTypographic finds what looks like a blank, a hyphen, a quote or nothing, and would keep a rule from ever matching.
func isTypographic(c rune) bool {
	return c > unicode.MaxASCII && unicode.In(c, unicode.Z, unicode.Cf, unicode.Pd, unicode.Pi, unicode.Pf)
}

func plainText(parts []syntax.WordPart, quoted bool) (string, error) {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if !quoted && strings.Contains(part.Value, "*") {
				return "", errStar
			}
			if strings.Contains(part.Value, `\`) {
				return "", errors.New("a backslash may stand only inside single quotes")
			}
			if at := strings.IndexFunc(part.Value, isTypographic); at >= 0 && !quoted {
				return "", fmt.Errorf("it holds %U, as text pasted from a page does; type it again, or quote the word if it is meant", []rune(part.Value[at:])[0])
			}
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			inner, err := plainText(part.Parts, true)
			if err != nil {
				return "", err
			}
			text.WriteString(inner)
		default:
			return "", errors.New("its words must be written out, with no variable or substitution")
		}
	}
	return text.String(), nil
}

// takeRules checks the rules of one file, and notes whose they are.
func (c *Config) takeRules(file *tomlfile.File, rules []Rule, isUser bool) error {
	for i := range rules {
		rule := &rules[i]
		rule.FromUser = isUser
		_, _, err := rule.Words()
		if err = firstError(err, oneOf("its verdict", &rule.Verdict, "allow", "ask", "deny")); err != nil {
			return file.Errorf([]string{"rules"}, "rule %d (command = %.200q): %w", i+1, rule.Command, err)
		}
		if isUser && c.Locked && rule.Verdict == "allow" {
			note := file.Errorf([]string{"rules"}, "the rule that allows %q has no effect: %s sets locked = true", rule.Command, c.Dirs.SystemFile())
			c.Ignored = append(c.Ignored, note.Error())
		}
	}
	return nil
}

// FormatRules writes rules as they stand in a configuration file.
func FormatRules(rules []Rule) (string, error) {
	var text bytes.Buffer
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	err := encoder.Encode(struct {
		Rules []Rule `toml:"rules"`
	}{rules})
	return text.String(), err
}

// AppendRules adds rules to the end of the user's file, unless that would break it.
func AppendRules(dirs Dirs, rules []Rule) error {
	path, mode := dirs.UserFile(), fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // dotfiles are often links into a repository
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	data, err := textfile.Read(path, maxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	added, err := FormatRules(rules)
	if err != nil {
		return err
	}
	if len(data) > 0 {
		data = append(bytes.TrimRight(data, "\n"), "\n\n"...)
	}
	if data = append(data, added...); len(data) > maxFileSize {
		return fmt.Errorf("%s is left as it was: these rules would take it past the limit of %d bytes", path, maxFileSize)
	}
	if _, err := tomlfile.Decode(path, data, new(Config)); err != nil {
		return fmt.Errorf("the file is left as it was, since [[rules]] cannot be added at its end: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return statefile.Replace(path, data, mode)
}
