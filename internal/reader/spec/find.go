package spec

import (
	"slices"
	"strings"
)

// The tests and options of GNU and BSD find, by how many values they take.
const (
	findSwitches = "(,),!,-not,-a,-and,-o,-or,-true,-false,-empty,-executable,-readable,-writable,-nouser,-nogroup,-prune,-quit," +
		"-print,-print0,-ls,-depth,-d,-daystart,-follow,-mount,-xdev,-noleaf,-nowarn,-warn,-ignore_readdir_race," +
		"-noignore_readdir_race,-acl,-xattr,-sparse,-help,--help,-version,--version"
	findTests = "-name,-iname,-path,-ipath,-wholename,-iwholename,-regex,-iregex,-lname,-ilname,-type,-xtype,-size,-perm,-user," +
		"-group,-uid,-gid,-links,-inum,-samefile,-fstype,-context,-used,-amin,-atime,-cmin,-ctime,-mmin,-mtime,-Bmin,-Btime," +
		"-anewer,-cnewer,-mnewer,-Bnewer,-newer*,-maxdepth,-mindepth,-regextype,-printf,-flags,-xattrname"
)

// finder reads the arguments of find.
type finder struct {
	*run
	roots     []Arg
	names     nameFilter
	printed   [][]string // the names at each action that prints paths
	reformats bool       // it prints something else
}

func readFind(r *run) {
	f := &finder{run: r}
	r.rest = r.call.Args
	f.readRoots()
	for len(r.rest) > 0 {
		f.readPrimary(r.next())
	}
	for _, root := range f.roots {
		r.touch(root, Lists, true)
	}
	if !f.reformats && len(r.Inner) == 0 {
		if f.printed == nil {
			f.printed = [][]string{f.names.matched()}
		}
		r.Prints.Below, r.Prints.Named = f.roots, eitherOf(f.printed...)
	}
	r.Operands = f.roots
}

func (f *finder) readRoots() {
	for len(f.rest) > 0 && matchWord("-H,-L,-P,-E,-X,-s,-x,-d,-O*,-D,-f,--", f.rest[0].Text) > 0 {
		if option := f.next().Text; option == "-D" && len(f.rest) > 0 {
			f.next()
		} else if option == "-f" && len(f.rest) > 0 {
			f.roots = append(f.roots, f.next())
		}
	}
	for len(f.rest) > 0 && !strings.HasPrefix(f.rest[0].Text, "-") && f.rest[0].Text != "(" && f.rest[0].Text != "!" {
		root := f.next()
		// With known text after the unknown, a single word is no action's name.
		if root.mayHideFlag() && (root.Many || !strings.Contains(root.Text, "/")) {
			f.doubt(root)
		}
		f.roots = append(f.roots, root)
	}
	if len(f.roots) == 0 {
		f.roots = []Arg{literal(".")}
	}
}

func (f *finder) doubt(arg Arg) {
	f.unknown("argument", arg, "it could be an action such as -delete or -exec")
}

func (f *finder) readPrimary(primary Arg) {
	name := primary.Text
	if _, listed := f.Flags[name]; !listed && strings.HasPrefix(name, "-") && primary.known() {
		f.Flags[name] = []Arg{}
	}
	switch {
	case !primary.known():
		f.doubt(primary)
	case name == "-delete":
		f.delete()
	case name == "-print" || name == "-print0":
		f.printed = append(f.printed, f.names.here())
	case matchWord("-exec,-execdir,-ok,-okdir", name) > 0:
		f.readCommand(strings.HasSuffix(name, "dir"))
	case matchWord("-fprint,-fprint0,-fls,-fprintf", name) > 0:
		f.touch(f.takeValue(name), Writes, false)
		if name == "-fprintf" {
			f.takeValue(name)
		}
	case name == "-files0-from":
		f.touch(f.takeValue(name), Reads, false)
		f.unknown("argument", primary, "it takes the directories to search from a file")
	case name == "-name" || name == "-iname":
		f.names.require(f.takeValue(name))
	case matchWord(findTests, name) > 0:
		f.takeValue(name)
	case strings.HasPrefix(name, "-") && matchWord(findSwitches, name) == 0:
		f.unknown("flag", primary, "the spec of find does not list it")
	}
	f.reformats = f.reformats || name == "-printf" || name == "-ls"
	f.names.follow(name)
}

func (f *finder) delete() {
	if len(f.Paths) > maxPaths {
		f.doubt(literal("-delete"))
		return
	}
	for _, root := range f.roots {
		f.Paths = append(f.Paths, PathUse{Arg: root, Role: Deletes, Recursive: true, Wildcard: true, Named: f.names.here()})
	}
}

func (f *finder) takeValue(name string) Arg {
	if len(f.rest) == 0 {
		return literal("")
	}
	value := f.next()
	if value.Many && !value.NotFlag {
		f.doubt(value)
	}
	f.Flags[name] = append(f.Flags[name], value)
	return value
}

func (f *finder) readCommand(inEachDir bool) {
	end, batch := 0, false
	for ; end < len(f.rest) && f.rest[end].Text != ";"; end++ {
		if batch = f.rest[end].Text == "+" && end > 0 && f.rest[end-1].Text == "{}"; batch {
			break
		}
	}
	argv := f.rest[:end]
	f.rest = f.rest[min(end+1, len(f.rest)):]
	// An unknown word could end the command early, and make actions of the rest.
	if i := slices.IndexFunc(argv, Arg.mayHideFlag); i >= 0 &&
		(argv[i].Many || slices.ContainsFunc(argv[i:], func(a Arg) bool { return matchWord("-delete,-exec*,-ok*,-fprint*,-fls", a.Text) > 0 })) {
		f.doubt(argv[i])
	}
	f.inner = Inner{Below: f.roots, Named: f.names.here()}
	if inEachDir {
		f.inner.Dir = &Arg{Text: Hole, NotFlag: true, Index: -1}
	}
	f.add(Wraps)
	f.start(fillIn(argv, "{}", Arg{Many: batch, NotFlag: true, Index: -1}))
}
