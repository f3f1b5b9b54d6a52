package code

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// words is a list that a vocabulary writes with blanks between its items.
type words []string

func (w *words) UnmarshalText(text []byte) error {
	*w = strings.Fields(string(text))
	return nil
}

func (w words) has(word string) bool { return slices.Contains(w, word) }

// match treats the words as wildcard patterns.
func (w words) match(word string) bool {
	return slices.ContainsFunc(w, func(pattern string) bool {
		matched, _ := path.Match(pattern, word) // a bad pattern matches nothing
		return matched
	})
}

// globalModule holds the names that need no import.
const globalModule = "global"

// vocabulary is the form of a language's data file. Roles are the keys of [roles].
type vocabulary struct {
	// Programs and Flags are patterns for the interpreters, and their options,
	// that run code as it is read here.
	Programs, Flags words
	// OpenMembers is set for JavaScript, where a.b and a["b"] are the same.
	OpenMembers bool `toml:"open-members"`
	// Modules and Methods list names under their roles. The name * stands for
	// each public member of a module.
	Modules map[string]map[string]words
	Methods map[string]words
	// Aliases gives other names of modules, and Globals those that need no import.
	Aliases map[string]string
	Globals words
	// Packages may be imported, and asked for the members in About.
	Packages, About words
	// Standard lists all of the standard library's top-level modules.
	Standard words
	// Commands gives, for a function, a command that does the same. $0 and $1 are its arguments.
	Commands map[string]words
	// PathKeywords name a first argument that is a path. StartKeywords are the
	// options that leave a started program as it is.
	PathKeywords  words `toml:"path-keywords"`
	StartKeywords words `toml:"start-keywords"`
	// These hold patterns for keyword arguments, for members of any value, and
	// (in lower case) for members of the project's code, that are never understood.
	RefusedKeywords words `toml:"refused-keywords"`
	RefusedMembers  words `toml:"refused-members"`
	RefusedProject  words `toml:"refused-project"`
	// Hooks are the members that the language calls by itself.
	Hooks words
}

// Language reads code in one language.
type Language struct {
	vocabulary
	parse func(source string) (*Node, error)
	// names maps module.member, and .method, to its role.
	names map[string]string
}

// NewLanguage returns the language that a parser and a built-in vocabulary
// describe. It panics if the vocabulary is faulty.
func NewLanguage(parse func(source string) (*Node, error), data string) *Language {
	l := &Language{parse: parse, names: map[string]string{}}
	meta, err := toml.Decode(data, &l.vocabulary)
	if err != nil || len(meta.Undecoded()) > 0 {
		panic(fmt.Sprint("faulty vocabulary: ", err, meta.Undecoded()))
	}
	list := func(module string, byRole map[string]words) {
		for role, members := range byRole {
			for _, member := range members {
				if _, known := roles[role]; !known || l.names[module+"."+member] != "" {
					panic(fmt.Sprintf("faulty vocabulary: %s.%s has an unknown or second role %s", module, member, role))
				}
				l.names[module+"."+member] = role
			}
		}
	}
	list("", l.Methods)
	for module, byRole := range l.Modules {
		list(module, byRole)
	}
	for name := range l.Commands {
		l.names[name] = "command"
	}
	return l
}

// Accepts reports whether a program, given these options, runs code as it is
// read here. An option with a value is written flag=value.
func (l *Language) Accepts(program string, options []string) bool {
	return l.Programs.match(program) && !slices.ContainsFunc(options, func(option string) bool { return !l.Flags.match(option) })
}

// IsStandard reports whether a top-level module belongs to the standard library.
func (l *Language) IsStandard(module string) bool { return l.Standard.has(module) }

// IsPackage reports whether a top-level module is a well-known package.
func (l *Language) IsPackage(module string) bool { return l.Packages.has(module) }

// Role returns the role of module.member or .method, or "" if it is not listed.
func (l *Language) Role(name string) string {
	if role, listed := l.names[name]; listed {
		return role
	}
	if i := strings.LastIndexByte(name, '.'); i > 0 && !l.RefusedMembers.match(name[i+1:]) && !l.IsStandard(name[i+1:]) {
		return l.names[name[:i]+".*"]
	}
	return ""
}

func (l *Language) isModule(name string) bool {
	_, listed := l.Modules[name]
	return listed || l.IsPackage(name)
}

func (l *Language) canonical(name string) string {
	if other, isAlias := l.Aliases[name]; isAlias {
		return other
	}
	return name
}
