package bwrap

import (
	_ "embed"
	"path/filepath"
	"slices"
	"strings"
)

// credentialPlaces lists the well-known places of keys, tokens and passwords, and of
// the sockets that lend them out: /pattern, ~/path, config/path or $VARIABLE.
//
//go:embed credentials.txt
var credentialPlaces string

func (s Config) credentials() (paths []string) {
	for place := range strings.FieldsSeq(credentialPlaces) {
		switch root, name, _ := strings.Cut(place, "/"); {
		case root == "~":
			paths = append(paths, filepath.Join(s.Home, name))
		case root == "config":
			paths = append(paths, filepath.Join(s.Home, ".config", name), filepath.Join(s.Env.Get("XDG_CONFIG_HOME"), name))
		case place[0] == '$':
			paths = append(paths, filepath.SplitList(strings.TrimPrefix(s.Env.Get(place[1:]), "unix://"))...)
		case strings.Contains(place, "*"):
			matches, _ := filepath.Glob(place) // the patterns are valid
			paths = append(paths, matches...)
		default:
			paths = append(paths, place)
		}
	}
	return paths
}

// IsCredential reports whether a variable's name suggests that it holds one.
func IsCredential(name string) bool {
	words := strings.Split(strings.ToUpper(name), "_")
	last := words[len(words)-1]
	return name == "SSH_AUTH_SOCK" || last == "KEY" && len(words) > 1 || slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY"},
			func(ending string) bool { return strings.HasSuffix(word, ending) })
	})
}
