package spec

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/guardexec/guardexec/internal/text/bounded"
	"github.com/guardexec/guardexec/internal/text/nearest"
)

// formatVersion is the newest version of the spec format that can be read.
const formatVersion = 1

// file is one TOML file of specs.
type file struct {
	name, text string
	head       string // the text before the first section
	once       sync.Once
	defaults   fileDefaults
	err        error
}

// fileDefaults are the keys that stand before the first section.
type fileDefaults struct {
	// The version of the format, which is 1.
	Version int `toml:"version"`
	// What rules see as `command.family`. The default is the file's name.
	Family string `toml:"family"`
	// Words of syntax for all the file's programs.
	Syntax string `toml:"syntax"`
}

// section is one table of a file, decoded when it is first needed.
//
// Every line that starts with `[` is a header, and a header is one key: a program, then any subcommands. All the
// sections that match a command apply, the most literal one last; the last word counts most.
//
//	"git stash drop"           A subcommand. Parents need no section of their own.
//	"git log,show"             Several commands with the same section
//	"npm install|i|add"        Aliases. The first is the name in the facts.
//	"aws * describe-*"         `*` is any text within a word
//	"python#"                  The name with or without a version, such as `python3.12`
//	"gcloud ** list"           Any number of words, up to the first that ends such a header
type section struct {
	file   *file
	header string
	offset int // of the header's line
	body   string
	once   sync.Once
	def    *definition
	err    error
}

func (f *file) stem() string { return strings.TrimSuffix(filepath.Base(f.name), filepath.Ext(f.name)) }

// split cuts the file at each line that starts with a bracket.
func (f *file) split() []*section {
	var sections []*section
	start := 0
	if !strings.HasPrefix(f.text, "[") {
		start = nextHeader(f.text, 0)
	}
	f.head = f.text[:start]
	for start < len(f.text) {
		end := nextHeader(f.text, start)
		line, body, _ := strings.Cut(f.text[start:end], "\n")
		sections = append(sections, &section{file: f, header: headerName(line), offset: start, body: body})
		start = end
	}
	return sections
}

func nextHeader(text string, from int) int {
	// Brackets are far rarer than line ends, which makes them quicker to find.
	for from++; from < len(text); from++ {
		i := strings.IndexByte(text[from:], '[')
		if i < 0 {
			break
		}
		if from += i; text[from-1] == '\n' {
			return from
		}
	}
	return len(text)
}

// headerName returns the key of a table header, or "" unless it is one key.
func headerName(line string) string {
	line = strings.TrimSpace(line[1:])
	var name, rest string
	if line != "" && (line[0] == '"' || line[0] == '\'') {
		name, rest, _ = strings.Cut(line[1:], line[:1])
	} else if end := strings.IndexAny(line, "[]. \t"); end >= 0 {
		name, rest = line[:end], line[end:]
	}
	if !strings.HasPrefix(strings.TrimSpace(rest), "]") {
		return ""
	}
	return strings.TrimSpace(name)
}

func (f *file) load() (fileDefaults, error) {
	f.once.Do(func() {
		f.err = decodeStrictly(f.head, &f.defaults, "version family syntax")
		if f.defaults.Version > formatVersion {
			f.err = keyError{"version", fmt.Errorf("version %d is newer than this guardexec, which reads %d", f.defaults.Version, formatVersion)}
		}
		if _, err := parseSyntax(f.defaults.Syntax); f.err == nil && err != nil {
			f.err = keyError{"syntax", err}
		}
		if f.defaults.Family == "" {
			f.defaults.Family = f.stem()
		}
	})
	return f.defaults, f.err
}

func (s *section) load() (*definition, error) {
	s.once.Do(func() {
		if s.def != nil {
			return
		}
		s.def = &definition{}
		if s.err = decodeStrictly(s.body, s.def, sectionKeys); s.err == nil {
			s.err = s.def.compile(s.file)
		}
	})
	return s.def, s.err
}

func decodeStrictly(text string, into any, known string) error {
	meta, err := bounded.DecodeTOML(text, into)
	if err != nil {
		return err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		key := unknown[0]
		name := key[len(key)-1]
		return keyError{name, fmt.Errorf("unknown key %q; the nearest known key is %q", key.String(), nearest.Name(name, strings.Fields(known)))}
	}
	return nil
}

// keyError is a fault at the first line of a section that holds some text.
type keyError struct {
	near string
	error
}
