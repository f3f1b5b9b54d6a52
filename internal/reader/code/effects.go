package code

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxFindings bounds the files and the programs of a footprint.
const maxFindings = 512

// path returns the first argument, by position or by keyword.
func (c call) path() values {
	paths := c.arg(0)
	for _, keyword := range c.PathKeywords {
		paths = c.union(paths, c.keywords[keyword])
	}
	if len(paths) == 0 {
		c.doubt("a path for %s that cannot be known", shortName(c.name))
	}
	return paths
}

func (e *reader) touch(use Use, paths values) {
	for _, v := range paths {
		if v.sort == isNumber && slices.Contains([]string{"0", "1", "2"}, v.text) || v.sort == isConstant || v.sort == isHandle ||
			v.sort == isNamed && len(paths) > 1 {
			continue
		}
		file := v.text
		if v.sort != isText && v.sort != isPath {
			file = AnyText
		}
		// Where the directory is unknown, a read is judged by the file's name.
		if name := path.Base(file); strings.Contains(file, AnyText) && (use != Read || strings.Contains(name, AnyText) && !isKnown(path.Ext("."+name))) {
			e.doubt("a path that cannot be known")
			continue
		}
		if len(e.Files) >= maxFindings {
			e.doubt("more than %d files", maxFindings)
			return
		}
		// Some libraries expand ~ themselves.
		e.Files = addNew(addNew(e.Files, File{file, use}), File{e.expandHome(file), use})
	}
}

func (e *reader) replaceContent(paths values) {
	e.touch(Write, paths)
	for _, v := range paths {
		e.emptied = append(e.emptied, v.text)
	}
}

// noteContent remembers the files that get a fixed text, and so keep nothing of what they held.
func (e *reader) noteContent(paths, content values) {
	if !slices.ContainsFunc(content, func(v value) bool { return v.sort != isText || !isKnown(v.text) }) {
		for _, v := range paths {
			e.blanked = append(e.blanked, v.text)
		}
	}
}

func acts(use Use) func(call) values {
	return func(c call) values {
		paths := c.path()
		if use == Write {
			c.show(c.arg(1))
			c.options(2)
			c.replaceContent(paths)
			c.noteContent(paths, c.arg(1))
			return data()
		}
		options := c.options(1)
		switch {
		case use == Delete && isOn(options["recursive"]):
			c.touch(DeleteTree, paths)
		case use == Read && (options["flag"] != nil || options["flags"] != nil):
			c.touch(Write, paths)
			fallthrough
		default:
			c.touch(use, paths)
		}
		for _, keyword := range c.keywordNames() {
			c.escape(c.keywords[keyword])
		}
		return data()
	}
}

func actsOnSelf(use Use) func(call) values {
	return func(c call) values {
		if c.show(c.all()); use == Write {
			c.replaceContent(c.self)
			c.noteContent(c.self, c.all())
		} else {
			c.touch(use, c.self)
		}
		return data()
	}
}

// playOutputs is for a stream's write, which Bun's files have too.
func playOutputs(c call) values {
	if c.self[0] != (value{sort: isHandle, text: ownStream}) {
		c.doubt("%s() of anything but standard output", c.name)
	}
	return playCalls(call{reader: c.reader, node: c.node, name: c.name, args: append([]values{c.concat(c.arg(0))}, c.args[min(1, len(c.args)):]...)})
}

// ownStream marks the handles of standard input, output and error.
const ownStream = "stream"

func playOpens(c call) values {
	paths, modes := c.self, c.union(c.arg(0), c.keywords["mode"])
	if c.self == nil {
		paths, modes = c.path(), c.union(c.arg(1), c.keywords["mode"])
	}
	// A later argument of open is a function that picks another file.
	if c.escapeAll(); len(c.args) > 4 {
		c.doubt("%s with so many arguments", shortName(c.name))
	}
	letters := strings.Join(c.texts(modes), "")
	if len(modes) == 0 || strings.ContainsAny(letters, "r+"+Holes) {
		c.touch(Read, paths)
	}
	if strings.ContainsAny(letters, "w"+Holes) {
		c.replaceContent(paths)
	} else if strings.ContainsAny(letters, "ax+") {
		c.touch(Write, paths)
	}
	return one(isHandle, "")
}

// local leaves a doubt if a path may be a URL, which data libraries fetch.
func (c call) local(paths values) values {
	for _, v := range paths {
		if strings.ContainsAny(v.text, AnyText) || strings.Contains(v.text, ":") && v.text != ":memory:" {
			c.doubt("a path for %s that may be a URL", shortName(c.name))
		}
	}
	return paths
}

func playLoads(c call) values {
	c.touch(Read, c.local(c.path()))
	// By position, these take a file to write, or leave to unpickle.
	if len(c.args) > 1 && (strings.HasSuffix(c.name, ".load") || strings.HasSuffix(c.name, ".compile")) {
		c.doubt("%s with options by position", c.name)
	}
	return playPure(c)
}

// playLoadsSafely is for torch.load, which runs code from the file unless it is told not to.
func playLoadsSafely(c call) values {
	if !slices.Equal(c.keywords["weights_only"], one(isConstant, "true")) {
		c.doubt("%s without weights_only=True", c.name)
	}
	return playLoads(c)
}

// playSaves is for methods such as to_csv, which return the text if they get no path.
func playSaves(c call) values {
	if len(c.args) > 0 || c.self == nil || slices.ContainsFunc(c.keywordNames(), c.PathKeywords.has) {
		c.replaceContent(c.local(c.path()))
	}
	return playPure(c)
}

func playSearches(c call) values {
	if len(c.args) == 0 {
		return c.doubt("%s()", c.name)
	}
	c.put(&c.search, c.args[len(c.args)-1])
	return nil
}

// start lists each command that one choice from every word makes.
func (c call) start(argv []values, dirs values) {
	const separator = "\x05"
	lines := c.combine(isText, argv, func(sofar, next string) []string {
		return []string{sofar + separator + strings.ReplaceAll(next, separator, AnyText)}
	})
	if len(lines) == 0 || len(argv) == 0 {
		c.doubt("an argument of %s that cannot be known", shortName(c.name))
		return
	}
	for _, line := range lines {
		c.addStart(Start{Argv: strings.Split(strings.TrimPrefix(line.text, separator), separator)}, dirs)
	}
}

func (c call) addStart(start Start, dirs values) {
	places := []string{""}
	if dirs != nil {
		places = c.texts(dirs)
	}
	for _, start.Dir = range places {
		if strings.Contains(start.Shell+start.Dir+strings.Join(start.Argv, ""), AnyText) {
			c.doubt("an argument of %s that cannot be known", shortName(c.name))
		}
		if len(c.Starts) >= maxFindings {
			c.doubt("more than %d programs", maxFindings)
			return
		}
		c.Starts = append(c.Starts, start)
	}
}

// startOptions returns the options of a call that starts a program, and leaves a doubt for any that could change it.
func (c call) startOptions(from int) map[string]values {
	options := c.options(from)
	if !c.OpenMembers && len(c.args) > from {
		c.doubt("%s with options by position", c.name)
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !c.StartKeywords.has(name) || name == "shell" && !only(options[name], isConstant) || len(options[name]) == 0 {
			c.doubt("the option %s of %s", name, shortName(c.name))
		}
	}
	return options
}

func playCommand(c call) values {
	operands, used := c.operands(), 0
	var argv []values
	for _, word := range c.Commands[c.name] {
		number, isSlot := strings.CutPrefix(word, "$")
		i, err := strconv.Atoi(number)
		switch {
		case !isSlot || err != nil:
			argv = append(argv, one(isText, word))
		case i >= len(operands):
			return c.doubt("%s with arguments by name", shortName(c.name))
		default:
			argv, used = append(argv, operands[i]), used+1
		}
	}
	c.startOptions(used - len(operands) + len(c.args))
	c.start(argv, nil)
	return data()
}

func playShell(c call) values {
	c.shell(c.arg(0), c.startOptions(1)["cwd"])
	return data()
}

func (c call) shell(scripts, dirs values) {
	if len(scripts) == 0 {
		c.doubt("an argument of %s that cannot be known", shortName(c.name))
	}
	for _, text := range c.texts(scripts) {
		c.addStart(Start{Shell: text}, dirs)
	}
}

// wordsOf returns the items of a list in order.
func (c call) wordsOf(list value) (argv []values) {
	o := list.object
	if o == nil || o.loose || o.isRecord {
		c.doubt("an argument of %s that cannot be known", shortName(c.name))
	}
	for i := 0; o != nil && o.fields[strconv.Itoa(i)] != nil; i++ {
		argv = append(argv, o.fields[strconv.Itoa(i)].values)
	}
	if o == nil || o.loose {
		argv = append(argv, data())
	}
	return argv
}

// playStarts takes a list of words, or one text.
func playStarts(c call) values {
	options := c.startOptions(1)
	if len(c.arg(0)) == 0 {
		c.doubt("an argument of %s that cannot be known", c.name)
	}
	for _, v := range c.arg(0) {
		argv := []values{{v}}
		if v.sort == isObject {
			argv = c.wordsOf(v)
		}
		if isOn(options["shell"]) && len(argv) > 0 {
			c.shell(argv[0], options["cwd"])
			if len(argv) > 1 {
				c.doubt("a list of words for a shell")
			}
		}
		if !slices.Equal(options["shell"], one(isConstant, "true")) {
			c.start(argv, options["cwd"])
		}
	}
	return data()
}

// playSpawns takes a program, and then perhaps a list of its arguments.
func playSpawns(c call) values {
	isList := func(v value) bool { return v.sort == isObject && !v.object.isRecord }
	lists, from := [][]values{nil}, 1
	if slices.ContainsFunc(c.arg(1), isList) {
		lists, from = nil, 2
		for _, v := range c.arg(1) {
			lists = append(lists, c.wordsOf(v))
		}
	}
	options := c.startOptions(from)
	for _, args := range lists {
		argv := append([]values{c.arg(0)}, args...)
		if isOn(options["shell"]) {
			var parts []values
			for _, word := range argv {
				parts = append(parts, word, one(isText, " "))
			}
			c.shell(c.concat(parts...), options["cwd"])
		}
		c.start(argv, options["cwd"])
	}
	return data()
}

// conclude draws what follows from the last pass as a whole.
func (e *reader) conclude() {
	if e.makesPaths && e.mayMove != "" {
		e.doubt("%s of what may be a path", e.mayMove)
	}
	if e.passesField && (e.makesPaths || !slices.Contains(e.Imports, "pandas")) {
		e.doubt("a member that is not known, used as a value")
	}
	for _, key := range e.stored {
		if e.fetchesAnyMember && (key == AnyText || slices.Contains(e.called, key) || e.Hooks.has(key)) {
			e.doubt("members that are fetched and stored under names that cannot be known")
		}
	}
	writes := slices.ContainsFunc(e.called, func(name string) bool {
		return strings.Contains(strings.ToLower(name), "write") || strings.Contains(name, "dump") || strings.HasPrefix(name, "to_") || strings.HasPrefix(name, "save")
	})
	for _, file := range e.emptied {
		read := slices.Contains(e.Files, File{file, Read})
		if strings.ContainsAny(file, AnyEntry+AnyDepth) && (!read && !e.isNewName(file) || read && (!writes || slices.Contains(e.blanked, file))) {
			e.doubt("overwriting each file that a wildcard matches")
		}
	}
	e.Search = e.texts(e.union(e.search.values, e.dirs.values))
	// Whether a path is used before or after the change of directory is not known.
	dirs, files, starts := e.texts(e.dirs.values), e.Files, e.Starts
	if len(dirs) > 1 || len(dirs) == 1 && !strings.HasPrefix(dirs[0], "/") && strings.Contains(dirs[0], "..") || strings.Contains(strings.Join(dirs, ""), AnyText) {
		e.doubt("changes of directory that cannot be followed")
		return
	}
	for _, dir := range dirs {
		for _, f := range files {
			if !strings.HasPrefix(f.Path, "/") {
				e.Files = addNew(e.Files, File{dir + "/" + f.Path, f.Use})
			}
		}
		for _, start := range starts {
			if !strings.HasPrefix(start.Dir, "/") {
				start.Dir = dir + "/" + start.Dir
				e.Starts = append(e.Starts, start)
			}
		}
	}
}

// isNewName reports whether a pattern has an ending that no file which is read has, as in a conversion.
func (e *reader) isNewName(pattern string) bool {
	readsOthers := slices.ContainsFunc(e.Files, func(f File) bool { return f.Use == Read && strings.Contains(f.Path, AnyEntry) })
	return readsOthers && isKnown(path.Ext("."+pattern))
}
