package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Path is a file or directory. In a file it may start with ~ or be relative to
// that file; once loaded it is absolute, or empty if it was not set.
type Path string

// Absolute resolves the path as written in a file in dir.
func (p Path) Absolute(dir, home string) string {
	switch path := expandHome(string(p), home); {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	default:
		return filepath.Join(dir, path)
	}
}

func expandHome(path, home string) string {
	if first, rest, _ := strings.Cut(path, "/"); first == "~" || first == "$HOME" || first == "${HOME}" {
		return filepath.Join(home, rest)
	}
	return path
}

// Pattern is a path with wildcards. Once loaded it is absolute, or relative to the workspace.
type Pattern string

func (p Pattern) check() error {
	_, err := filepath.Match(string(p), "")
	switch {
	case err != nil:
		return errors.New("is not a valid pattern")
	case p[0] == '$' || p[0] == '~' || strings.Contains(string(p), "/$"):
		return errors.New("would hide nothing: of variables and accounts, only a leading ~ or $HOME is expanded")
	case p[0] == '!' || strings.ContainsAny(string(p), "{}"):
		return errors.New("would hide nothing: the wildcards are *, ?, [...] and **. List each name, and exceptions in readable")
	}
	return nil
}

// Strings converts a list of paths or patterns.
func Strings[T Path | Pattern](paths []T) []string {
	list := make([]string, len(paths))
	for i, path := range paths {
		list[i] = string(path)
	}
	return list
}

// Duration is a length of time, written like 90s, 5m, 12h or 30d. It serves
// as a configuration value and as a flag.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

// Set implements flag.Value.
func (d *Duration) Set(text string) error {
	const day, maxDays = 24 * time.Hour, 100 * 365
	length, err := time.ParseDuration(strings.ToLower(text))
	if digits, ok := strings.CutSuffix(strings.ToLower(text), "d"); ok {
		if days, daysErr := strconv.Atoi(digits); daysErr == nil && days >= 0 && days <= maxDays {
			length, err = time.Duration(days)*day, nil
		}
	}
	if err != nil || length < 0 {
		return fmt.Errorf("%q is not a duration like 90s, 5m or 30d", text)
	}
	*d = Duration(length)
	return nil
}

func (d Duration) String() string {
	if d == 0 {
		return "0"
	}
	return time.Duration(d).String()
}

// Type names the value in help texts.
func (Duration) Type() string { return "duration" }
