package gitstate

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"github.com/guardexec/guardexec/internal/text/glob"
)

//go:embed files.toml
var filesTOML string

// patterns is a list of wildcard patterns, written with spaces between them.
type patterns []string

func (p *patterns) UnmarshalText(text []byte) error {
	*p = strings.Fields(string(text))
	return nil
}

func (p patterns) match(name string) bool { return glob.MatchAny(p, name) }

// knowledge is the content of files.toml, which explains the fields.
type knowledge struct {
	ToolFolders, ToolFiles, Marks, Sources      patterns
	OutputFolders, ScriptFolders, Products      patterns
	Databases, StateFiles, Secrets, Replaceable patterns
	Logs, Code                                  patterns
	Projects                                    []struct{ Beside, Folders patterns }
}

var known = sync.OnceValue(func() (k knowledge) {
	if _, err := toml.Decode(filesTOML, &k); err != nil {
		panic(err) // the file is part of the program
	}
	return k
})

// output says how much of a folder is build output.
type output struct {
	// whole is set when all that is not tracked is, and mostly when all but irreplaceable files are.
	whole, mostly bool
	// named is set when the folder, or one above it, only has the name of build output.
	named bool
	// depth counts the folders up to the one that is mostly output.
	depth int
}

// searchedDepth is how far into build output irreplaceable files are looked for.
const searchedDepth = 2

func (f *folder) asOutput() output {
	return f.output.get(func() output {
		if f.parent == nil {
			return output{}
		}
		k, name, above := known(), path.Base(f.path), f.parent.asOutput()
		if f.repo != nil && f.prefix == "" {
			// A dependency may be a clone. Anywhere else, a repository is somebody's work.
			return output{whole: above.whole && strings.Contains(f.path, "/node_modules/")}
		}
		named := k.OutputFolders.match(name) && !f.isSystemFolder()
		switch {
		case above.whole, above.mostly && above.depth == searchedDepth, k.ToolFolders.match(name):
			return output{whole: true}
		case (named || f.ignored || strings.Contains(name, "env")) && f.isMarked():
			return output{whole: true}
		case above.mostly:
			return output{mostly: true, depth: above.depth + 1}
		case f.isProjectOutput() && (f.ignored || !f.tracksAny()), named && f.ignored && !k.ScriptFolders.match(name) && !f.tracksAny():
			return output{mostly: true}
		}
		return output{named: named || above.named && f.repo != nil}
	})
}

// isSystemFolder tells /tmp and /bin from a project's folders of those names.
func (f *folder) isSystemFolder() bool { return f.repo == nil && strings.Count(f.path, "/") < 3 }

func (f *folder) isMarked() bool {
	has := func(name string) bool { return exists(f.path + "/" + name) }
	return slices.ContainsFunc(known().Marks, has) && !slices.ContainsFunc(known().Sources, has)
}

func (f *folder) isProjectOutput() bool {
	for _, project := range known().Projects {
		if project.Folders.match(path.Base(f.path)) &&
			slices.ContainsFunc(f.parent.names.get(func() []string { return namesIn(f.parent.path) }), project.Beside.match) {
			return true
		}
	}
	return false
}

func (f *folder) isAllOutput() bool { return !f.tracksAny() && f.asOutput().whole }

// isOutput reports whether a file that is not tracked is build output.
func (f *folder) isOutput(name string, ignored bool) bool {
	switch folder := f.asOutput(); {
	case folder.whole, known().ToolFiles.match(name):
		return true
	case folder.mostly:
		return kindByName(name) == ""
	case folder.named && known().Products.match(name):
		return true
	default:
		mayBeProgram := path.Ext(name) == "" || path.Ext(name) == ".test"
		return (folder.named || ignored) && mayBeProgram && isCompiled(path.Join(f.path, name))
	}
}

func isCompiled(file string) bool {
	return slices.Contains([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}, readStart(file, 4))
}

// Kind is a sort of file.
type Kind string

// The kinds of file. Nobody can write the first three again from memory.
const (
	Database  Kind = "database"
	StateFile Kind = "state"
	Secrets   Kind = "secrets"
	Source    Kind = "source"
	Log       Kind = "log"
)

// KindOf tells by its name or its first bytes what a file is, or returns "".
func KindOf(file string) Kind {
	const sqlite = "SQLite format 3\x00"
	name := strings.ToLower(path.Base(file))
	switch k := known(); {
	case k.Replaceable.match(name):
		return ""
	case k.Logs.match(name):
		return Log
	case k.Code.match(name):
		return Source
	case kindByName(name) != "":
		return kindByName(name)
	}
	switch start := readStart(file, int64(len(sqlite))); {
	case start == sqlite:
		return Database
	case strings.HasPrefix(start, "#!"):
		return Source
	}
	return ""
}

// IsIrreplaceable tells by its name alone whether a file is a database, a state file or one of secrets.
func IsIrreplaceable(file string) bool { return kindByName(path.Base(file)) != "" }

func kindByName(name string) Kind {
	switch k, name := known(), strings.ToLower(name); {
	case k.Replaceable.match(name):
	case k.Databases.match(name):
		return Database
	case k.StateFiles.match(name):
		return StateFile
	case k.Secrets.match(name):
		return Secrets
	}
	return ""
}
