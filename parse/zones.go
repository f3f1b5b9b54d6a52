package parse

import (
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/cases"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// A zoneMap holds the tops of the zones that differ between machines.
type zoneMap struct{ tops []zoneTop }

type zoneTop struct {
	dir, folded string
	zone        Zone
}

// Zones remembers where the zones lie, until a command is seen that could move one. It does
// not notice other changes, so keep it for moments only. It is safe for concurrent use.
type Zones struct{ known atomic.Pointer[zoneMap] }

// sharesZones is false where the paths are not this process's own.
func (a *analyzer) sharesZones() bool {
	return a.opts.Zones != nil && a.opts.Root == "" && a.opts.Remote == ""
}

// passZonesOn leaves the tops for the next call, unless one of the commands could make a link.
func (a *analyzer) passZonesOn(commands []Command) {
	if !a.sharesZones() {
		return
	}
	onlyRead := !slices.ContainsFunc(commands, func(c Command) bool {
		return !c.Known || len(c.Writes)+len(c.Deletes) > 0 || !slices.Equal(c.Effects, []string{string(spec.ReadOnly)})
	})
	if !onlyRead {
		a.opts.Zones.known.Store(nil)
	} else if a.resolvedZones {
		a.opts.Zones.known.Store(a.zones)
	}
}

// unknownHome stands for a home directory on another machine. Facts show it as ~.
const unknownHome = "/~"

// zoneMap resolves the tops on first use.
func (a *analyzer) zoneMap() *zoneMap {
	if a.zones == nil && a.sharesZones() {
		a.zones = a.opts.Zones.known.Load()
	}
	if a.zones != nil {
		return a.zones
	}
	a.zones, a.resolvedZones = &zoneMap{tops: make([]zoneTop, 0, 32)}, true
	r := run{frame: &frame{analyzer: a}}
	add := func(zone Zone, dir string, followLast bool) string {
		if !path.IsAbs(dir) {
			return ""
		}
		dir, _ = r.follow(value.Of(dir), followLast)
		if top := (zoneTop{dir, folded(dir), zone}); dir != "/" && !slices.Contains(a.zones.tops, top) {
			a.zones.tops = append(a.zones.tops, top)
		}
		return dir
	}
	for _, dir := range a.opts.Guard {
		if add(ZoneGuard, dir, true) != dir {
			add(ZoneGuard, dir, false)
		}
	}
	for _, dir := range a.opts.Workspace {
		add(ZoneWorkspace, dir, true)
	}
	home := add(ZoneHome, a.opts.Home, true)
	if home == "" && a.opts.Remote != "" {
		add(ZoneHome, unknownHome, true)
	}
	add(ZoneTemp, "/tmp", true)
	for _, v := range [...]struct {
		name string
		zone Zone
	}{{"TMPDIR", ZoneTemp}, {"XDG_CACHE_HOME", ZoneCache}, {"GOCACHE", ZoneCache}, {"GOMODCACHE", ZoneCache}} {
		// A variable that names the home or a system directory must not open it up.
		if dir, _ := a.getenv(v.name); dir != "" && !realpath.Within(a.opts.Home, path.Clean(dir)) && !isSystem(path.Clean(dir)) {
			add(v.zone, dir, true)
		}
	}
	return a.zones
}

// folded returns the name that a file system compares if it ignores case, as macOS's does.
// The folding is Unicode's, under which "ſ" is an "s" and the ligature "ﬁ" two letters.
func folded(name string) string {
	if isASCII(name) {
		return strings.ToLower(name)
	}
	return cases.Fold().String(name)
}

// foldedToASCII replaces the letters that fold to ASCII ones, as in ".ßh".
func foldedToASCII(name string) string {
	if isASCII(name) || !utf8.ValidString(name) {
		return name
	}
	var b strings.Builder
	for _, r := range name {
		if plain := folded(string(r)); r >= utf8.RuneSelf && isASCII(plain) {
			b.WriteString(plain)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func relativeTo(file, dir string) string {
	if len(file) == len(dir) {
		return "."
	}
	return file[len(dir)+1:]
}

// zoneOf returns the zone of a resolved path, and the top of that zone if
// paths in it have a relative form.
func (z *zoneMap) zoneOf(file string) (Zone, string) {
	var best zoneTop
	anyCase := folded(file)
	for _, top := range z.tops {
		if top.zone == ZoneGuard && realpath.Within(anyCase, top.folded) {
			return ZoneGuard, ""
		}
		if realpath.Within(file, top.dir) && len(top.dir) > len(best.dir) {
			best = top
		}
	}
	if best.zone == ZoneHome {
		if cache := cacheIn(relativeTo(file, best.dir)); cache != "" {
			return ZoneCache, best.dir + "/" + cache
		}
	}
	if best.zone != ZoneNone {
		return best.zone, best.dir
	}
	for _, dir := range [...]string{"/var/tmp", "/private/var/tmp", "/dev/shm"} {
		if realpath.Within(file, dir) {
			return ZoneTemp, dir
		}
	}
	switch {
	case isStream(file):
		return ZoneStream, ""
	case realpath.Within(file, "/dev"):
		return ZoneDevice, ""
	case isSystem(file):
		return ZoneSystem, ""
	}
	return ZoneOther, ""
}

// cacheIn returns the cache directory that holds a path below the home.
func cacheIn(relative string) string {
	for _, dir := range [...]string{
		".cache", "Library/Caches", "go/pkg", ".npm", ".yarn/cache", ".yarn/berry/cache", ".pnpm-store",
		".local/share/pnpm/store", ".bun/install/cache", ".cargo/registry", ".cargo/git", ".m2/repository",
		".gradle/caches", ".ivy2/cache", ".nuget/packages", ".composer/cache", ".ccache", ".pub-cache",
		"Library/Developer/Xcode/DerivedData",
	} {
		if realpath.Within(relative, dir) {
			return dir
		}
	}
	return ""
}

func isStream(file string) bool {
	switch file {
	case "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty":
		return true
	}
	_, isDescriptor := descriptorIn(file)
	return isDescriptor
}

func isSystem(file string) bool {
	top, below, _ := strings.Cut(strings.TrimPrefix(file, "/"), "/")
	switch top {
	case "", "bin", "boot", "etc", "lib", "lib32", "lib64", "libx32", "nix", "opt", "proc", "root", "run", "sbin",
		"snap", "srv", "sys", "usr", "Applications", "Library", "System":
		return true
	case "var", "private":
		// On macOS each user's temporary directory lies there.
		return !strings.Contains(file, "/var/folders/") && !realpath.Within(file, "/var/tmp") && !realpath.Within(file, "/private/tmp")
	case "home", "Users", "mnt", "media", "Volumes":
		return below == ""
	}
	return false
}

// contained lists the zones whose top is, or lies below, a path that starts
// with dir and goes on with rest.
func (z *zoneMap) contained(dir string, rest value.Value) []Zone {
	zones, anyCase := []Zone{}, folded(dir)
	for _, top := range z.tops {
		if realpath.Within(top.folded, anyCase) && top.zone != ZoneTemp && top.zone != ZoneCache && mayLeadTo(dir, rest, top.dir) {
			zones = addNew(zones, top.zone)
		}
	}
	return zones
}

func mayLeadTo(dir string, rest value.Value, top string) bool {
	if top, dir = folded(top), folded(dir); !realpath.Within(top, dir) {
		return false
	}
	names := strings.TrimPrefix(top[len(dir):], "/")
	for rest.Text != "" {
		var part value.Value
		var name string
		part, rest, _ = rest.Cut("/")
		if name, names, _ = strings.Cut(names, "/"); name == "" {
			return false
		}
		if part.Has(value.Slash) {
			return true
		}
		if !glob.Match(folded(part.Pattern()), name) {
			return false
		}
	}
	return true
}
