package leak

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/secretname"
	"github.com/guardexec/guardexec/internal/text/gitignore"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/disk"
)

// The bounds keep an everyday command quick in a tree of any size.
const (
	// A file that a command names is examined at once up to this size, and one that a search finds up to the next.
	maxNamedSize = 256 << 10
	maxFoundSize = 32 << 10
	// A request examines this much in all, beyond the files that are named like secrets.
	maxFiles = 512
	maxBytes = 2 << 20
	// A search is followed, nearest first, into this many directories and files.
	maxDirectories = 200
	maxEntries     = 4000
	maxFound       = 48
	maxFoundBytes  = 128 << 10
	// For files that are named like secrets it goes this many times as far, as to the .env of each app in a monorepo.
	namesReach = 15
)

// dependencyDirectories hold other people's files, in great numbers.
var dependencyDirectories = strings.Fields("node_modules vendor .venv venv __pycache__ target .next .gradle .tox .cache .terraform")

// Files examines the files of one request.
type Files struct {
	disk  *disk.View
	home  string
	texts map[string]Text
	walks map[string][]string
	// listings saves each search of a request from reading the same directories.
	listings map[string][]disk.Entry
	bytes    int
	// printed counts the bytes that only [Files.Printed] has examined.
	printed int
	// indexes holds git's index for each repository.
	indexes map[string][]byte
}

// NewFiles returns a Files for a user's home directory.
func NewFiles(view *disk.View, home string) *Files {
	return &Files{
		disk: view, home: home, texts: map[string]Text{}, walks: map[string][]string{}, listings: map[string][]disk.Entry{},
		indexes: map[string][]byte{},
	}
}

// Text returns what a file holds. It is empty if that is too much, or is only source code.
func (f *Files) Text(file string) Text { return f.text(file, maxNamedSize) }

func (f *Files) text(file string, limit int) Text {
	t, seen := f.texts[file]
	if seen || (len(f.texts) >= maxFiles || f.bytes >= maxBytes) && !isPersonal(file, f.home) || f.bytes >= 4*maxBytes {
		return t
	}
	if content, whole := f.disk.Small(file, limit); whole {
		t = OfFile(file, f.home, content)
		f.texts[file], f.bytes = t, f.bytes+len(content)
	}
	return t
}

// Below returns the files below root that hold a secret or are named like one.
// Globs with a slash start from dir.
func (f *Files) Below(root, dir string, scope Scope) []string {
	key := fmt.Sprintf("%q %q %#v", root, dir, scope)
	if _, done := f.walks[key]; !done {
		w := walk{Files: f, Scope: scope}
		for _, glob := range scope.Globs {
			for _, one := range alternatives(glob) {
				w.globs, w.picks = append(w.globs, gitignore.ParseRule(dir, one)), w.picks || !strings.HasPrefix(one, "!")
			}
		}
		f.walks[key] = w.from(root)
	}
	return f.walks[key]
}

// Ignored reports whether git ignores a file.
func (f *Files) Ignored(file string) bool {
	w := walk{Files: f, Scope: Scope{IgnoreFiles: []string{GitIgnore}}}
	rules := w.rulesAbove(file)
	for at := file; at != "/" && at != w.top; at = path.Dir(at) {
		if gitignore.Ignored(rules, at, at != file) {
			return true
		}
	}
	return false
}

type walk struct {
	*Files
	Scope
	globs []gitignore.Rule
	// picks is set when only the files that a glob matches are read.
	picks bool
	// top is the repository's directory, if there is one.
	top string
}

// place is a path with the ignore rules that hold for it.
type place struct {
	path  string
	rules []gitignore.Rule
	class class
}

func (w *walk) from(root string) (found []string) {
	var files [secretFile + 1][]place
	queue, entries := []place{{path: root, rules: w.rulesAbove(root)}}, 0
	for i := 0; i < len(queue) && entries < namesReach*maxEntries; i++ {
		dir, far := queue[i].path, i >= maxDirectories || entries >= maxEntries
		listing := w.listing(dir)
		rules := queue[i].rules
		for _, name := range w.IgnoreFiles {
			if slices.ContainsFunc(listing, func(e disk.Entry) bool { return e.Name == name }) {
				rules = w.withRules(rules, dir, name)
			}
		}
		for _, entry := range listing {
			if far && !entry.IsDir && !secretname.Is(strings.ToLower(entry.Name)) {
				continue
			}
			next := place{path: strings.TrimSuffix(dir, "/") + "/" + entry.Name, rules: rules}
			switch {
			case strings.HasSuffix(dir, "/.git") && entry.Name != "config":
			case !entry.IsDir:
				next.class = classOf(next.path, w.home)
				files[next.class] = append(files[next.class], next)
			case slices.Contains(dependencyDirectories, entry.Name), slices.Contains(sampleDirectories, entry.Name):
			case len(queue) < namesReach*maxDirectories && w.reads(next, true):
				queue = append(queue, next)
			}
		}
		entries += len(listing)
	}
	examined, start := 0, w.bytes
	for _, file := range slices.Concat(files[secretFile], files[personalFile], files[settingsFile], files[otherFile], files[sourceFile]) {
		if (examined >= maxFound || w.bytes-start >= maxFoundBytes) && file.class < personalFile {
			break
		}
		if !w.reads(file, false) {
			continue
		}
		examined++
		if file.class == secretFile || w.text(file.path, maxFoundSize).HasSecret() {
			found = append(found, file.path)
		}
	}
	return found
}

func (f *Files) listing(dir string) []disk.Entry {
	const mostKept = 2 * namesReach * maxDirectories
	entries, seen := f.listings[dir]
	if !seen {
		if entries = f.disk.Entries(dir, maxEntries); len(f.listings) < mostKept && len(entries) < maxEntries/namesReach {
			f.listings[dir] = entries
		}
	}
	return entries
}

func (w *walk) reads(p place, isDir bool) bool {
	name := path.Base(p.path)
	if glob, found := gitignore.LastMatch(w.globs, p.path, isDir); found {
		return !glob.Negated
	}
	named := !isDir && glob.MatchAny(w.Names, name)
	if !isDir && (w.picks || len(w.Names) > 0 && !named) {
		return false
	}
	if rule, found := gitignore.LastMatch(p.rules, p.path, isDir); found {
		return rule.Negated
	}
	return named || !w.SkipsHidden || name[0] != '.'
}

// rulesAbove returns the rules of the directories above a path.
func (w *walk) rulesAbove(file string) (rules []gitignore.Rule) {
	if len(w.IgnoreFiles) == 0 {
		return nil
	}
	var above []string
	for dir := file; w.top == "" && dir != "/" && path.IsAbs(dir); dir = path.Dir(dir) {
		if dir != file {
			above = append(above, dir)
		}
		if w.disk.Stat(dir+"/.git").Kind != disk.Missing {
			w.top = dir
		}
	}
	if w.top != "" && slices.Contains(w.IgnoreFiles, GitIgnore) {
		rules = slices.Concat(w.rulesIn(w.top, w.home+"/.config/git/ignore"), w.rulesIn(w.top, w.top+"/.git/info/exclude"))
	}
	for _, dir := range slices.Backward(above) {
		for _, name := range w.IgnoreFiles {
			rules = w.withRules(rules, dir, name)
		}
	}
	return rules
}

func (w *walk) withRules(rules []gitignore.Rule, dir, name string) []gitignore.Rule {
	if name == GitIgnore && w.top == "" && w.disk.Stat(dir+"/.git").Kind == disk.Missing {
		return rules
	}
	return append(slices.Clip(rules), w.rulesIn(dir, path.Join(dir, name))...)
}

func (w *walk) rulesIn(dir, file string) []gitignore.Rule {
	content, _ := w.disk.Small(file, maxFoundSize)
	return gitignore.Parse(dir, string(content))
}
