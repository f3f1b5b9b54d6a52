// Package rulefiles reads the files of a policy and tells one policy from another. It
// parses no Rego, so a process that leaves evaluation to the service need not link OPA.
package rulefiles

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/policy/rego"
)

// Limits on one layer. A project's layer arrives with a clone and is read
// before every command.
const (
	MaxBytes   = 8 << 20
	MaxEntries = 2000
	maxDepth   = 16
)

// File is a Rego or data file of a layer.
type File struct {
	// Name is the slash-separated path below the layer's directory.
	Name string
	Text string
	sum  [sha256.Size]byte
}

func newFile(name, text string) File { return File{name, text, sha256.Sum256([]byte(text))} }

// IsRego reports whether the file holds rules or tests rather than data.
func (f File) IsRego() bool { return strings.HasSuffix(f.Name, ".rego") }

// IsTest reports whether the file holds unit tests, which are never enforced.
func (f File) IsTest() bool { return strings.HasSuffix(f.Name, "_test.rego") }

// Source is the text as Rego must be given it. An editor shows a lone CR as a
// line's end, where Rego would go on with a comment.
func (f File) Source() string { return strings.ReplaceAll(f.Text, "\r", "\n") }

// Files is the content of a layer.
type Files struct {
	// Dir is where the files came from. It only serves messages.
	Dir  string
	List []File
}

// Path is the name that messages give a file.
func (f Files) Path(file File) string { return filepath.Join(f.Dir, filepath.FromSlash(file.Name)) }

// Digest identifies the names and content of the files, wherever they lie. It
// is empty when there are none.
func (f Files) Digest() string {
	if len(f.List) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, file := range f.List {
		fmt.Fprintf(hash, "%q %x\n", file.Name, file.sum)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// FromMap makes a layer of files that are not on disk.
func FromMap(dir string, texts map[string]string) Files {
	files := Files{Dir: dir}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		files.List = append(files.List, newFile(name, texts[name]))
	}
	return files
}

// Map is the inverse of FromMap.
func (f Files) Map() map[string]string {
	texts := make(map[string]string, len(f.List))
	for _, file := range f.List {
		texts[file.Name] = file.Text
	}
	return texts
}

// Builtin returns the files of the built-in layer, tests included.
func Builtin() Files {
	builtinOnce.Do(func() {
		// Reading an embedded file system cannot fail.
		_ = fs.WalkDir(rego.Builtin, ".", func(name string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() {
				text, _ := rego.Builtin.ReadFile(name)
				builtinFiles.List = append(builtinFiles.List, newFile(name, string(text)))
			}
			return nil
		})
	})
	return builtinFiles
}

var (
	builtinOnce  sync.Once
	builtinFiles Files
)

// Read returns the layer in dir; a missing directory is an empty layer. With
// confined set, a link that leaves dir is an error: rules can quote their data
// in a finding, so a link would let a cloned project read any file.
func Read(dir string, confined bool) (Files, error) {
	reader := reader{files: Files{Dir: dir}, bytesLeft: MaxBytes}
	if dir == "" {
		return reader.files, nil
	}
	if err := checkNeighbours(dir); err != nil {
		return Files{}, err
	}
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return reader.files, nil
	}
	if confined {
		// The project's own directory, two levels up, may be reached by a link.
		project, err := filepath.EvalSymlinks(filepath.Dir(filepath.Dir(dir)))
		if err != nil {
			return Files{}, err
		}
		reader.within = project + string(filepath.Separator)
		if err := reader.checkLink(dir); err != nil {
			return Files{}, err
		}
	}
	if err := reader.walk(".", 0); err != nil {
		return Files{}, err
	}
	return reader.files, nil
}

type reader struct {
	files     Files
	within    string
	bytesLeft int64
	entries   int
}

func (r *reader) walk(name string, depth int) error {
	dir := filepath.Join(r.files.Dir, name)
	if depth > maxDepth {
		return fmt.Errorf("%s is past the limit of %d nested directories", dir, maxDepth)
	}
	entries, err := list(dir, MaxEntries+1-r.entries)
	if err != nil {
		return err
	}
	if r.entries += len(entries); r.entries > MaxEntries {
		return fmt.Errorf("%s is past the limit of %d files", r.files.Dir, MaxEntries)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			err = r.checkHidden(filepath.Join(dir, entry.Name()), depth)
		} else {
			err = r.visit(path.Join(name, entry.Name()), entry, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) visit(name string, entry fs.DirEntry, depth int) error {
	full, isDir := filepath.Join(r.files.Dir, name), entry.IsDir()
	if entry.Type()&fs.ModeSymlink != 0 {
		if err := r.checkLink(full); err != nil {
			return err
		}
		info, err := os.Stat(full)
		isDir = err == nil && info.IsDir()
	}
	switch {
	case isDir:
		return r.walk(name, depth+1)
	case strings.HasSuffix(name, ".rego") || IsData(name):
		read, err := fileTexts.read(full, time.Now())
		if err != nil {
			return err
		}
		if r.bytesLeft -= int64(len(read.text)); r.bytesLeft < 0 {
			return fmt.Errorf("%s is past the limit of %d bytes", r.files.Dir, MaxBytes)
		}
		r.files.List = append(r.files.List, File{name, read.text, read.sum})
	case IsData(strings.ToLower(name)):
		return Problem{File: full, Message: "would never be read: the name of a data file is in lower case"}
	case looksLikeRego(name):
		return Problem{File: full, Message: "would never be evaluated: the name of a policy file ends in .rego"}
	}
	return nil
}

func (r *reader) checkLink(link string) error {
	if r.within == "" {
		return nil
	}
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(target, r.within) {
		return Problem{File: link, Message: "is a link that leaves the project; put a copy of the file here"}
	}
	return nil
}

// IsData reports whether a file's name is one that OPA's bundles read data from.
func IsData(name string) bool {
	return slices.Contains([]string{"data.json", "data.yaml", "data.yml"}, path.Base(name))
}

func looksLikeRego(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".txt"), ".rego")
}

// checkNeighbours refuses rules that were saved next to a standard policy
// directory, or in another spelling of it, instead of inside it.
func checkNeighbours(dir string) error {
	parent := filepath.Dir(dir)
	if filepath.Base(dir) != "policy" || strings.TrimPrefix(filepath.Base(parent), ".") != "guardexec" {
		return nil
	}
	places := []string{parent}
	for i := 0; i < len(places); i++ {
		near := places[i]
		entries, _ := list(near, MaxEntries) // most machines have none
		for _, entry := range entries {
			if near == parent && misspellsPolicy(parent, entry.Name()) {
				places = append(places, filepath.Join(parent, entry.Name()))
			}
			if name := entry.Name(); looksLikeRego(name) && !strings.HasPrefix(name, ".") {
				return Problem{File: filepath.Join(near, name), Message: "would never be evaluated here: move it into " + dir}
			}
		}
	}
	return nil
}

func misspellsPolicy(parent, name string) bool {
	if strings.EqualFold(name, "policies") {
		return true
	}
	if name == "policy" || !strings.EqualFold(name, "policy") {
		return false
	}
	// A file system that ignores letter case finds it all the same.
	given, _ := os.Stat(filepath.Join(parent, name))
	proper, _ := os.Stat(filepath.Join(parent, "policy"))
	return !os.SameFile(given, proper)
}

var markHead = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bmark\s+contains\b`) })

// MayMark reports whether the layer can have a mark rule. It goes by the text, since
// a process that leaves evaluation to the service parses nothing.
func (f Files) MayMark() bool {
	return slices.ContainsFunc(f.List, func(file File) bool {
		return file.IsRego() && !file.IsTest() && strings.Contains(file.Text, "mark") && markHead().MatchString(file.Text)
	})
}
