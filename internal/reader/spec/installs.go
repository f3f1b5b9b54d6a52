package spec

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/guardexec/guardexec/internal/text/tokenshape"
	"github.com/guardexec/guardexec/internal/text/tomlfile"
)

// ecosystem is an entry of ecosystems.toml.
type ecosystem struct {
	Programs string `toml:"programs"`
	// Runners are the programs whose first operand is a package.
	Runners  string `toml:"runners"`
	Manifest string `toml:"manifest"`
	// Flags, Variables and the Keys in Settings name a registry. The first that is given counts.
	Flags     []string `toml:"flags"`
	Variables []string `toml:"variables"`
	Settings  []string `toml:"settings"`
	Keys      string   `toml:"keys"`
}

type ecosystemTable struct {
	Installs   string               `toml:"installs"`
	Runs       string               `toml:"runs"`
	Removes    string               `toml:"removes"`
	Ecosystems map[string]ecosystem `toml:"ecosystems"`
}

//go:embed ecosystems.toml
var ecosystemsText []byte

var ecosystems = sync.OnceValue(func() (table ecosystemTable) {
	if _, err := tomlfile.Decode("ecosystems.toml", ecosystemsText, &table); err != nil {
		panic(err)
	}
	return table
})

// installer gathers the packages of one command.
type installer struct {
	*run
	ecosystem
	name string
	// registries caches the registry of each npm scope, and under "" the general one.
	registries map[string]string
}

// maxPackages bounds the facts. One unknown entry stands for the rest.
const maxPackages = 1000

func (r *run) readPackages() {
	runs := r.does(Wraps) && strings.Contains(r.meaning.Operands, "package-command")
	if !r.does(AddsPackages) && !r.does(InstallsDeclared) && !runs {
		return
	}
	table := ecosystems()
	in := installer{run: r, name: r.call.Program, registries: map[string]string{}}
	for name, e := range table.Ecosystems {
		if matchWord(e.Programs, r.call.Program) > 0 {
			in.name, in.ecosystem = name, e
		}
	}
	verb := func(verbs string) bool {
		return slices.ContainsFunc(r.Subcommand, func(word string) bool { return matchWord(verbs, word) > 0 })
	}
	switch {
	case verb(table.Removes):
		return
	case runs || verb(table.Runs) || in.Runners != "" && matchWord(in.Runners, r.call.Program) > 0:
		in.addRun()
	case verb(table.Installs) || !r.does(AddsPackages):
		in.addInstalled(verb(table.Installs))
	default:
		in.addUnknown(false)
	}
	if len(r.suspects) > 0 {
		in.addUnknown(false)
	}
	if len(r.Packages) > maxPackages {
		r.Packages = r.Packages[:maxPackages]
		in.addUnknown(true)
	}
}

// addRun lists the package of a program that is fetched in order to run it.
func (in installer) addRun() {
	named := slices.Concat(in.values("--package"), in.values("--from"), in.values("--spec"))
	if len(named) == 0 && len(in.Operands) > 0 {
		if _, installed := in.installedTool(in.Operands[0].Text); !installed {
			named = in.Operands[:1]
		}
	}
	for _, arg := range append(named, in.values("--with")...) {
		in.addNamed(arg.Text, false)
	}
}

func (in installer) addInstalled(byName bool) {
	isPip := slices.Contains(in.Subcommand, "pip") || matchWord("pip*,python*", in.call.Program) > 0 && in.call.Program != "pipenv"
	named := slices.Concat(in.Operands, in.values("--editable"))
	files := in.values("--requirement")
	if !byName {
		if named = nil; isPip {
			files = in.Operands // as in pip sync
		}
	}
	for _, arg := range named {
		in.addNamed(arg.Text, false)
	}
	if version, given := in.value("--version"); given && len(in.Packages) == 1 {
		in.Packages[0].Version, in.Packages[0].Known = knownOrEmpty(version.Text), in.Packages[0].Known && version.known()
	}
	for _, file := range files {
		in.addRequirements(in.inDir(file.Text), false)
	}
	alone := isPip || in.has("--global") || slices.Contains(in.Subcommand, "tool") || slices.Contains(in.Subcommand, "global") ||
		in.call.Program == "gem" || in.subcommand() == "install" && (in.name == "crates" || in.name == "go")
	if !alone && in.Manifest != "" && in.call.Program != "pipenv" {
		in.addManifest()
	} else if len(named)+len(files) == 0 {
		in.addUnknown(true)
	}
}

func (in installer) addUnknown(declared bool) {
	if unknown := (Package{Ecosystem: in.name, Declared: declared}); !slices.Contains(in.Packages, unknown) {
		in.Packages = append(in.Packages, unknown)
	}
}

var (
	requirement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(@?[A-Za-z0-9][\w./+-]*)(?:\[[^\]]*\])?\s*([@=<>~!^:(].*)?$`)
	})
	separators = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[-_.]+`) })
)

// addNamed takes a package as a command line writes it: a name and perhaps a version, a URL, or a directory.
func (in installer) addNamed(text string, declared bool) {
	if in.name == "pypi" {
		text, _, _ = strings.Cut(text, ";") // the machines that it is for
	}
	text = strings.TrimSpace(text)
	if dir, _, _ := strings.Cut(text, "["); dir == "." || strings.HasPrefix(dir, "./") && in.name == "go" {
		if !declared {
			in.addManifest()
		}
		return
	}
	match := requirement().FindStringSubmatch(text)
	if strings.Contains(text, Hole) || match == nil {
		in.addUnknown(declared)
		return
	}
	name, version := match[1], strings.Trim(match[2], "@() ")
	isRepository := in.name == "npm" && (strings.HasPrefix(match[2], ":") || strings.Contains(name, "/") && name[0] != '@')
	if strings.HasPrefix(match[2], "://") || isRepository {
		in.addFrom(text, declared)
		return
	}
	for _, exact := range []string{"==", "=", ":"} {
		if rest, found := strings.CutPrefix(version, exact); found && !strings.HasPrefix(rest, "=") {
			version = strings.TrimSpace(rest)
			break
		}
	}
	in.addVersion(name, version, declared)
}

// addVersion takes a name and what a manifest says of it, which can be another package or a place.
func (in installer) addVersion(name, version string, declared bool) {
	if real, isAlias := strings.CutPrefix(version, "npm:"); isAlias {
		in.addNamed(real, declared)
		return
	}
	if strings.HasPrefix(version, "workspace:") {
		return // the project's own
	}
	if in.name == "npm" && strings.ContainsAny(version, ":/") || strings.Contains(version, "://") {
		in.addFrom(version, declared)
		return
	}
	if len(tokenshape.Find(name)) > 0 || matchWord("*.whl,*.tgz,*.tar.gz,*.zip,*.deb,*.rpm,*.gem", name) > 0 || in.name == "pypi" && strings.Contains(name, "/") {
		in.addUnknown(declared)
		return
	}
	if in.name == "pypi" {
		name = separators().ReplaceAllString(strings.ToLower(name), "-")
	}
	scope, _, scoped := strings.Cut(name, "/")
	if !scoped || in.name != "npm" {
		scope = ""
	}
	registry := in.registry(scope)
	in.Packages = append(in.Packages, Package{
		Ecosystem: in.name, Name: name, Version: version, Registry: withoutCredentials(knownOrEmpty(registry)),
		Declared: declared, Known: !strings.Contains(registry, Hole),
	})
}

// addFrom lists what comes from a place. Whatever name it goes by there says nothing.
func (in installer) addFrom(place string, declared bool) {
	in.Packages = append(in.Packages, Package{Ecosystem: in.name, Registry: withoutCredentials(place), Declared: declared, Known: true})
}

// registry returns a Hole if it cannot be known.
func (in installer) registry(scope string) string {
	if found, cached := in.registries[scope]; cached {
		return found
	}
	var found string
	if scope != "" {
		// A scope's own registry beats even a flag.
		for _, arg := range in.call.Args {
			if flag, value, _ := strings.Cut(arg.Text, "="); flag == "--"+scope+":registry" {
				found = cmp.Or(value, Hole)
			}
		}
		found = cmp.Or(found, in.rawSetting("", "npm_config_"+scope+":registry"), in.configured(scope+":registry"), in.registry(""))
	} else {
		for _, flag := range in.Flags {
			if value, _ := in.value(flag); in.has(flag) && found == "" {
				found = cmp.Or(value.Text, Hole)
			}
		}
		if in.has("--userconfig", "--globalconfig", "--config", "--config-file") ||
			in.rawSetting("", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE") != "" {
			found = cmp.Or(found, Hole)
		}
		found = cmp.Or(found, in.rawSetting("", in.Variables...), in.configured(in.Keys), "default")
	}
	in.registries[scope] = found
	return found
}

// configured finds one of the keys in the settings files, whose formats all have a line of a key and a value.
func (in installer) configured(keys string) string {
	for _, name := range in.Settings {
		if strings.HasPrefix(name, "~/") {
			name = in.fixedPath(name).Text
		} else {
			name = in.inDir(name)
		}
		text, known := in.optionalFile(name)
		if !known {
			return Hole
		}
		for key := range strings.SplitSeq(keys, ",") {
			var last string
			for line := range strings.Lines(text) {
				rest, found := strings.CutPrefix(strings.TrimLeft(line, " \t\""), key)
				if found && strings.IndexAny(rest, " \t=:\"") == 0 {
					last = cmp.Or(strings.Trim(rest, " \t=:\"'[]\r\n"), Hole)
				}
			}
			if last != "" {
				return strings.ReplaceAll(last, "${", Hole)
			}
		}
	}
	return ""
}
