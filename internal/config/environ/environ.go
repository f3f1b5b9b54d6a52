// Package environ handles environments in the NAME=value form of os.Environ.
package environ

import (
	"maps"
	"slices"
	"strings"
)

// DefaultPath is the PATH of a command that has none.
const DefaultPath = "/usr/local/bin:/usr/bin:/bin"

// List is an environment. Its methods never change it in place.
type List []string

// Lookup returns the value of the last entry for name, as os/exec would use.
func (l List) Lookup(name string) (value string, found bool) {
	for _, entry := range slices.Backward(l) {
		if entryName, value, ok := strings.Cut(entry, "="); ok && entryName == name {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of name, or "" if it is not set.
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// With returns the environment with name set to value.
func (l List) With(name, value string) List {
	kept, _ := l.Without(func(other string) bool { return other == name })
	return append(kept, name+"="+value)
}

// Without returns the entries whose name does not match, and the names that do.
func (l List) Without(match func(name string) bool) (kept List, dropped []string) {
	kept = make(List, 0, len(l)+1)
	for _, entry := range l {
		if name, _, _ := strings.Cut(entry, "="); match(name) {
			dropped = append(dropped, name)
		} else {
			kept = append(kept, entry)
		}
	}
	return kept, dropped
}

// WithAll returns the environment with these entries set, in the order of their names.
func (l List) WithAll(entries map[string]string) List {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		l = l.With(name, entries[name])
	}
	return l
}

// Matches reports whether a name is among the patterns, in any letter case. A trailing * matches a prefix.
func Matches(name string, patterns []string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(strings.ToUpper(pattern), "*")
		return name == prefix || isPrefix && strings.HasPrefix(name, prefix)
	})
}
