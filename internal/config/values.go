package config

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Path is a file or directory. In a file it may start with ~ or be relative to
// that file; once loaded it is absolute, or empty if it was not set.
type Path string

func (p Path) absolute(dir, home string) string {
	path := string(p)
	switch {
	case path == "":
		return ""
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Strings converts a list of paths.
func Strings(paths []Path) []string {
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
