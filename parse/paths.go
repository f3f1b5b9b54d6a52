package parse

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
)

const (
	maxLinks = 40
	// maxPath is well past what any kernel accepts.
	maxPath = 16 << 10
)

// dir picks the working directory, and holds the state to it.
func (r *run) dir() value.Value {
	if len(r.dirs) > 1 {
		r.dirs = []value.Value{r.oneOf("$PWD", r.dirs)}
	}
	return r.dirs[0]
}

func (r *run) isRemote() bool { return r.remote != "" || r.opts.Remote != "" }

// absolute puts the working directory before a relative path.
func (r *run) absolute(v value.Value) value.Value {
	atHome := func() bool { return r.isRemote() && realpath.Within(v.Text, "~") }
	switch {
	case v.Is("."):
		v = r.dir()
	case !strings.HasPrefix(v.Text, "/") && !startsWild(v) && !atHome():
		v = value.Concat(r.dir(), value.Of("/"), v)
	}
	if atHome() {
		return value.Concat(value.Of("/"), v)
	}
	return v
}

func startsWild(v value.Value) bool {
	return strings.HasPrefix(v.Text, value.Mark) && v.Holes[0].Traits&value.Wild != 0
}

// follow resolves links and dots in an absolute path, up to its first unknown
// component. It returns the path so far, and the rest.
func (r *run) follow(rest value.Value, followLast bool) (string, value.Value) {
	if len(rest.Text) > maxPath {
		return "/", rest.Blur("…")
	}
	if file, ok := r.followPlain(rest, followLast); ok {
		return file, value.Value{}
	}
	at := ""
	for links := 0; rest.Text != ""; {
		name, after, more := rest.Cut("/")
		if !name.Known() {
			break
		}
		rest = after
		switch name.Text {
		case "", ".":
			continue
		case "..":
			at = at[:max(strings.LastIndexByte(at, '/'), 0)]
			continue
		}
		next := at + "/" + name.Text
		target, isLink := value.Value{}, false
		if more || followLast {
			target, isLink = r.linkAt(next)
		}
		if !isLink {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return "/", rest.Blur("…")
		}
		if strings.HasPrefix(target.Text, "/") || startsWild(target) {
			at = ""
		}
		if rest = target; more {
			rest = value.Concat(target, value.Of("/"), after)
		}
	}
	if at == "" {
		at = "/"
	}
	return at, rest
}

// followPlain is the quick way for a clean path that holds no link.
func (r *run) followPlain(v value.Value, followLast bool) (string, bool) {
	file := strings.ReplaceAll(v.Text, "/./", "/")
	if !v.Known() || !r.files.Empty() || path.Clean(file) != file || realpath.Within(file, "/proc") || realpath.Within(file, "/dev") || r.remote != "" {
		return "", false
	}
	dir, unchecked := file[:max(strings.LastIndexByte(file, '/'), 0)], 1
	if dir == r.plainDir {
		unchecked += len(dir)
	}
	for i := unchecked; i <= len(file); i++ {
		if (i == len(file) && followLast || i < len(file) && file[i] == '/') && r.disk.Kind(file[:i]) == disk.Link {
			return "", false
		}
	}
	r.plainDir = dir
	return file, true
}

// linkAt returns the target of the link at a path, if there is one.
func (r *run) linkAt(file string) (value.Value, bool) {
	if realpath.Within(file, "/proc") || realpath.Within(file, "/dev") {
		if target, isLink, decided := r.kernelLink(file); decided {
			return target, isLink
		}
	}
	info := r.stat(file)
	made := r.fileAt(file)
	if made == nil || len(made.links) == 0 && !made.mayBeGone {
		return value.Of(info.Target), info.Kind == disk.Link
	}
	targets := made.links
	if info.Kind == disk.Link && (made.original || len(targets) == 0) {
		targets = append(slices.Clip(targets), value.Of(info.Target))
	}
	ways := len(targets)
	if made.mayBeGone || made.original && info.Kind != disk.Link || len(made.contents)+len(made.copies) > 0 {
		ways++
	}
	i, ok := r.choose(ways)
	if !ok {
		return value.Unknown(file, value.Any), true
	}
	if i == len(targets) {
		return value.Value{}, false
	}
	return targets[i], true
}

// kernelLink resolves the links that mean something else to the command than
// to the process that is looking.
func (r *run) kernelLink(file string) (target value.Value, isLink, decided bool) {
	if fd, ok := descriptorIn(file); ok {
		if s := r.stream(fd); len(s.files) == 1 && path.IsAbs(s.files[0]) && r.remote == "" {
			return value.Of(s.files[0]), true, true
		}
		return value.Value{}, false, true
	}
	switch file {
	case "/proc/self/cwd":
		return r.dir(), true, true
	case "/proc/self/root":
		return value.Of("/"), true, true
	case "/proc/thread-self":
		return value.Of("self"), true, true
	case "/dev/fd":
		return value.Value{}, false, true
	}
	return value.Value{}, false, realpath.Within(file, "/proc/self")
}

// descriptorIn returns the descriptor that a path such as /dev/fd/3 names.
func descriptorIn(file string) (int, bool) {
	if i := slices.Index([]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}, file); i >= 0 {
		return i, true
	}
	for _, dir := range [...]string{"/dev/fd/", "/proc/self/fd/"} {
		if name, found := strings.CutPrefix(file, dir); found {
			fd, err := strconv.Atoi(name)
			return fd, err == nil
		}
	}
	return 0, false
}

func (r *run) stat(file string) disk.Info {
	if r.remote != "" {
		return disk.Info{}
	}
	return r.disk.Stat(file)
}

// locate returns the facts about a path, leaving any wildcard unexpanded.
func (r *run) locate(v value.Value, followLast bool) Path {
	r.spend(1 + len(v.Text)/bytesPerUnit)
	abs := r.absolute(v)
	dir, rest := r.follow(abs, followLast)
	rest = tidy(rest)
	p := Path{Text: v.String(), Path: dir, Known: rest.OnlyGlob(), Glob: picksFiles(rest) || v.Many && !rest.Known()}
	if rest.Text != "" {
		p.Path = strings.TrimSuffix(dir, "/") + "/" + rest.Shape()
	}
	switch {
	case mayEscape(dir, rest):
		p.Zone, p.Known, p.Contains = ZoneUnknown, false, []Zone{}
		if dir == "/" && startsWild(rest) && !strings.HasPrefix(abs.Text, "/") {
			p.Path = p.Path[1:]
		}
		if r.remote != "" {
			p.Zone = ZoneRemote
		}
	case r.remote != "":
		p.Zone, p.Contains = r.remoteZone(dir, rest)
	default:
		r.placeLocally(&p, dir, rest)
	}
	if r.isRemote() && realpath.Within(p.Path, unknownHome) {
		p.Path = p.Path[1:]
	}
	return p
}

// picksFiles reports whether a value ranges over the names in a directory.
func picksFiles(v value.Value) bool { return v.Has(value.Odd) && !v.Has(value.Wild) || v.IsGlob() }

func (r *run) placeLocally(p *Path, dir string, rest value.Value) {
	zones := r.zoneMap()
	var top string
	if p.Zone, top = zones.zoneOf(dir); rest.Text != "" && p.Zone != ZoneGuard {
		p.Zone, top = zones.zoneOf(p.Path)
	}
	if top != "" {
		p.Relative = relativeTo(p.Path, top)
	}
	p.Contains = zones.contained(dir, rest)
	if rest.Text == "" {
		kind := r.disk.Kind(dir)
		p.Exists, p.IsDir = kind != disk.Missing, kind == disk.Directory
		if made := r.fileAt(dir); made != nil && !p.Exists {
			p.Created, p.IsDir = made.created, made.isDir
		}
	}
}

// remoteZone judges a path on another machine by its text.
func (r *run) remoteZone(dir string, rest value.Value) (Zone, []Zone) {
	if isStream(dir) {
		return ZoneStream, []Zone{}
	}
	for _, home := range [...]string{unknownHome, "/root", r.opts.Home} {
		if home != "" && mayLeadTo(dir, rest, home) {
			return ZoneRemote, []Zone{ZoneHome}
		}
	}
	return ZoneRemote, []Zone{}
}

// tidy drops the empty and "." components of a relative path.
func tidy(rest value.Value) value.Value {
	if !strings.Contains(rest.Text, "/") {
		return rest
	}
	return value.Join(slices.DeleteFunc(rest.Split("/"), func(name value.Value) bool { return name.Is("") || name.Is(".") }), "/")
}

// mayEscape reports whether the unresolved rest of a path can leave dir.
func mayEscape(dir string, rest value.Value) bool {
	if rest.Text == "" {
		return false
	}
	names := rest.Split("/")
	for i, name := range names {
		// Plain sh, and bash before 5.2, match ".." with a pattern such as ".*".
		dots := i < len(names)-1 && strings.HasPrefix(name.Text, ".") && mayBeDots(name)
		throughProc := realpath.Within(dir, "/proc") && (name.Is("root") || name.Is("cwd") || name.Is("fd"))
		if name.Is("..") || name.Has(value.Wild) || dots || throughProc {
			return true
		}
	}
	return false
}

// paths returns the facts about a path, and about what else it may turn out
// to be: each match of a wildcard.
func (r *run) paths(v value.Value, followLast bool) []Path {
	found := []Path{r.locate(v, followLast)}
	if plain := foldedToASCII(v.Text); plain != v.Text {
		other := v
		other.Text = plain
		found = append(found, r.locate(other, followLast))
	}
	if v.Known() && len(r.dirs) == 1 && r.dirs[0].Known() {
		return found
	}
	abs := r.absolute(v)
	if r.isRemote() || !abs.IsGlob() || !abs.OnlyGlob() {
		return found
	}
	matches, complete := r.matches(v)
	for _, match := range matches {
		p := r.locate(value.Of(match), followLast)
		p.Text, p.Glob = found[0].Text, true
		found = append(found, p)
	}
	if !complete {
		unseen := found[0]
		unseen.Zone, unseen.Known, unseen.Relative = ZoneUnknown, false, ""
		unseen.Text = "what " + unseen.Text + " matches among so many files"
		found = append(found, unseen)
	}
	return found
}

// noPath is the value of a Path field that does not apply.
func noPath() Path { return Path{Contains: []Zone{}} }
