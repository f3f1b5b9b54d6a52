package spec

import (
	"slices"
	"strings"
)

// Settings whose value is a command line that gets no further arguments.
const gitFilterKeys = "core.pager,pager.*,interactive.difffilter"

// Settings whose value is a command line that may get some.
const gitCommandKeys = "core.editor,core.sshcommand,core.askpass,core.fsmonitor,core.gitproxy,sequence.editor," +
	"diff.external,diff.*.command,diff.*.textconv,filter.*.clean,filter.*.smudge,filter.*.process," +
	"merge.*.driver,difftool.*.cmd,mergetool.*.cmd,gpg.program,gpg.*.program," +
	"remote.*.uploadpack,remote.*.receivepack,uploadpack.packobjectshook"

// Settings that neither run code nor change where data goes. Any other may.
const gitHarmlessKeys = "advice.*,color.*,column.*,user.*,author.*,committer.*,log.*,status.*,i18n.*,grep.*,blame.*,pretty.*," +
	"format.pretty,format.numbered,init.defaultbranch,commit.gpgsign,commit.cleanup,commit.verbose,tag.gpgsign,tag.sort," +
	"branch.sort,branch.autosetup*,versionsort.*,pull.rebase,pull.ff,rebase.*,rerere.*,checkout.*,fetch.prune,fetch.parallel," +
	"fetch.recursesubmodules,submodule.recurse,push.default,push.autosetupremote,gc.auto,gc.autodetach,maintenance.auto,pack.*," +
	"index.*,feature.*,apply.*,am.*,safe.directory,protocol.version,protocol.file.allow,http.postbuffer,http.version," +
	"http.lowspeed*,credential.interactive,merge.ff,merge.conflictstyle,merge.log,merge.rename*,merge.autostash," +
	"diff.algorithm,diff.color*,diff.context,diff.rename*,diff.noprefix,diff.mnemonicprefix,diff.*prefix,diff.relative," +
	"diff.submodule,diff.ignoresubmodules,diff.wserrorhighlight,diff.indentheuristic,diff.suppressblankempty," +
	"core.quotepath,core.abbrev,core.autocrlf,core.safecrlf,core.eol,core.filemode,core.ignorecase,core.longpaths," +
	"core.whitespace,core.commentchar,core.symlinks,core.preloadindex,core.untrackedcache,core.compression," +
	"core.precomposeunicode,core.sparsecheckout*,core.excludesfile,alias.*"

func (r *run) readGitSettings() {
	for _, setting := range r.gitSettings() {
		r.readGitSetting(setting)
	}
}

// gitSettings returns the key=value settings on the command line.
func (r *run) gitSettings() []Arg {
	settings := r.outerValues("-c")
	for _, setting := range r.outerValues("--config-env") {
		key, _, _ := strings.Cut(setting.Text, "=")
		settings = append(settings, setting.with(key+"="+Hole))
	}
	return settings
}

func (r *run) readGitSetting(setting Arg) {
	key, value, _ := strings.Cut(setting.Text, "=")
	key = strings.ToLower(key)
	off := matchWord("true,false,0,1,no,yes,off,on", value) > 0 || value == ""
	switch {
	case strings.Contains(key, Hole):
		r.unknown("argument", setting, "it could be a setting that runs a command")
	case matchWord(gitFilterKeys, key) > 0:
		if !off {
			r.startShell(setting.with(value))
		}
	case matchWord(gitCommandKeys, key) > 0:
		if !off {
			r.startProgram(setting.with(value))
		}
	case key == "core.hookspath" && value == "/dev/null", key == "credential.helper" && value == "":
	case matchWord(gitHarmlessKeys, key) == 0:
		r.add(RunsCode)
	}
}

// expandGitAlias reads an unknown subcommand as the alias that it may be. Git
// ignores an alias that hides a command of its own, so the spec lists them all.
func (r *run) expandGitAlias() {
	name, args := r.Operands[0], r.Operands[1:]
	alias, found := r.gitAlias("alias." + strings.ToLower(name.Text))
	if !found || !name.known() {
		return
	}
	if text, isShell := strings.CutPrefix(alias.Text, "!"); isShell {
		// Git passes the arguments to sh -c, at the top of the working tree.
		if top := r.repository().top; top != "" {
			r.inner.Dir = new(literal(top))
		}
		if len(args) > 0 {
			text += ` "$@"`
		}
		r.start(slices.Concat([]Arg{literal("sh"), literal("-c"), alias.with(text), name}, args))
	} else {
		words, closed := splitArg(alias)
		if !closed {
			return
		}
		global := r.call.Args[:len(r.call.Args)-len(r.Operands)]
		r.Dirs = nil // the inner git gets -C again
		r.start(slices.Concat([]Arg{literal("git")}, global, words, args))
	}
	r.Known = true
	r.add(Wraps)
}

func (r *run) gitAlias(key string) (Arg, bool) {
	for _, setting := range slices.Backward(r.gitSettings()) {
		if name, value, _ := strings.Cut(setting.Text, "="); strings.ToLower(name) == key {
			return setting.with(value), true
		}
	}
	config := r.gitConfig(r.repository())
	value, found := config.values[key]
	return literal(value), found && !config.partial
}

// gitConfig holds settings by their key, with section and name in lower case.
type gitConfig struct {
	values  map[string]string
	entries []gitEntry // in order, with repeats
	partial bool       // a file that was not read may set more
}

// gitConfig reads the system's, the user's and the repository's settings.
func (r *run) gitConfig(repo repository) gitConfig {
	config := gitConfig{values: map[string]string{}}
	xdg := r.rawSetting("", "XDG_CONFIG_HOME")
	if xdg == "" {
		xdg = r.fixedPath("~/.config").Text
	}
	files := []string{"/etc/gitconfig", xdg + "/git/config", r.fixedPath("~/.gitconfig").Text}
	if global := r.rawSetting("", "GIT_CONFIG_GLOBAL"); global != "" {
		files = []string{files[0], global}
	}
	if repo.common != "" {
		files = append(files, repo.common+"/config", repo.dir+"/config.worktree")
	}
	for _, file := range files {
		r.addGitConfig(&config, file, 0)
	}
	config.partial = config.partial || r.rawSetting("", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_SYSTEM") != ""
	return config
}

func (r *run) addGitConfig(config *gitConfig, file string, depth int) {
	text, known := r.content(literal(file))
	if !known {
		config.partial = config.partial || r.exists(file) || strings.Contains(file, Hole)
	}
	for _, entry := range parseGitConfig(text) {
		included := r.fixedPath(entry.value).Text
		if !strings.HasPrefix(included, "/") {
			included = file[:strings.LastIndex(file, "/")+1] + included
		}
		switch {
		case entry.key == "include.path" && depth < 2:
			r.addGitConfig(config, included, depth+1)
		case matchWord("include.path,includeif.*.path", entry.key) > 0:
			// Whether it applies is not worked out, so it must not define aliases.
			other, _ := r.content(literal(included))
			config.partial = config.partial || strings.Contains(strings.ToLower(other), "[alias") || strings.Contains(strings.ToLower(other), "[include")
		default:
			config.values[entry.key], config.entries = entry.value, append(config.entries, entry)
		}
	}
}

type gitEntry struct{ key, value string }

// parseGitConfig reads the format of git-config(1), and skips what git would refuse.
func parseGitConfig(text string) []gitEntry {
	var entries []gitEntry
	section := ""
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\xef\xbb\xbf"), "\r\n", "\n")
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeft(text, " \t\r\n") {
		if text[0] == '[' {
			var header string
			header, text, _ = strings.Cut(text[1:], "]")
			name, subsection, found := strings.Cut(header, " ")
			if section = strings.ToLower(name); found {
				section += "." + strings.Trim(subsection, ` "`)
			}
			continue
		}
		end := strings.IndexAny(text, "=\n#;")
		if end < 0 {
			break
		}
		name := strings.ToLower(strings.TrimSpace(text[:end]))
		if text[end] != '=' {
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		var value string
		value, text = cutGitValue(text[end+1:])
		entries = append(entries, gitEntry{section + "." + name, value})
	}
	return entries
}

func cutGitValue(text string) (value, rest string) {
	var built []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', !quoted && (c == '#' || c == ';'):
			_, rest, _ = strings.Cut(text[i:], "\n")
			return strings.TrimSpace(string(built)), rest
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			if escape := strings.IndexByte("ntb", text[i]); escape >= 0 {
				built = append(built, "\n\t\b"[escape])
			} else if text[i] != '\n' {
				built = append(built, text[i])
			}
		default:
			built = append(built, c)
		}
	}
	return strings.TrimSpace(string(built)), ""
}
