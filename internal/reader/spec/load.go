package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/guardexec/guardexec/internal/text/textfile"
)

const maxFileSize = 1 << 20

// Load returns the built-in specs together with the *.toml files of each
// directory, later ones on top. A directory need not exist.
func Load(dirs ...string) (*Set, error) {
	set := &Set{}
	var sections []*section
	for _, dir := range dirs {
		files, err := readDir(dir)
		if err != nil {
			return nil, fmt.Errorf("program specs: %w", err)
		}
		for _, f := range files {
			set.own.files = append(set.own.files, f)
			own := f.split()
			if err := f.check(own); err != nil {
				return nil, err
			}
			sections = append(sections, own...)
		}
	}
	for _, sec := range sections {
		set.own.add(sec)
	}
	for _, sec := range sections {
		if err := set.checkLike(sec); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func readDir(dir string) ([]*file, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var files []*file
	for _, entry := range entries {
		// Editors keep lock files with a leading dot beside what they edit.
		if !strings.EqualFold(filepath.Ext(entry.Name()), ".toml") || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		text, err := textfile.Read(name, maxFileSize)
		if err != nil {
			return nil, err
		}
		files = append(files, &file{name: name, text: string(text)})
	}
	return files, nil
}

// check decodes the whole file, and returns its first fault.
func (f *file) check(sections []*section) error {
	if _, err := f.load(); err != nil {
		return f.locate(err, 0, f.head)
	}
	for _, sec := range sections {
		if sec.header == "" {
			return f.locate(errors.New(`a line that starts with "[" must be a header such as [tool] or ["tool deploy"]`), sec.offset, "")
		}
		if _, err := sec.load(); err != nil {
			return sec.locate(err)
		}
	}
	return nil
}

func (s *Set) checkLike(sec *section) error {
	if like := sec.def.Like; like != "" {
		if at, err := s.find(like, 0); err != nil || at.empty() {
			return sec.locate(keyError{"like", fmt.Errorf("like: %q is not a known command, or leads back here", like)})
		}
	}
	return nil
}

func (s *section) locate(err error) error {
	bodyOffset := s.offset + strings.IndexByte(s.file.text[s.offset:], '\n') + 1
	return s.file.locate(err, bodyOffset, s.body)
}

// locate adds file and line to an error in the text that starts at offset.
func (f *file) locate(err error, offset int, text string) error {
	line, message := 1+strings.Count(f.text[:offset], "\n"), err.Error()
	var syntax toml.ParseError
	var key keyError
	var within int
	if errors.As(err, &syntax) {
		line, message = line+syntax.Position.Line-1, syntax.Message
	} else if errors.As(err, &key) {
		line += lineOf(text, key.near)
	} else if n, _ := fmt.Sscanf(message, "toml: line %d", &within); n == 1 {
		line += within - 1
		message = strings.TrimPrefix(message, fmt.Sprintf("toml: line %d ", within))
	}
	return fmt.Errorf("%s:%d: %s", f.name, line, message)
}

// lineOf counts the lines before the first one that holds near outside a comment.
func lineOf(text, near string) int {
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(line, near) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			return i
		}
	}
	return 0
}
