package kind

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse"
)

var (
	homeTop = pattern(`^(~[\w-]*|/root|/(home|Users)/[^/]+)(/|$)`)
	// computedWord finds what is unknown and yet cannot lead to another directory.
	computedWord = pattern(`\$\(date( -u)? ['"]?\+[%\w.:-]+['"]?\)|\$(\$|!|RANDOM\b)`)
)

// area says what a path on another machine belongs to. The zero value is the system, or a user's settings.
type area struct {
	// work is set for what counts as a workspace there, and temp for what may also be deleted.
	work, temp bool
	// folder is set for one service's directory, such as /opt/app.
	folder string
}

func areaOf(file string) area {
	if top := homeTop().FindString(file); top != "" {
		first, _, _ := strings.Cut(file[len(top):], "/")
		hidden := first == "" || strings.ContainsAny(first[:1], ".?[{") || oneOf(first, "bin", "*", "**", "Library")
		return area{work: !hidden || first == ".cache" && !namesSecret(file)}
	}
	for _, top := range []string{"/tmp/", "/var/tmp/", "/dev/shm/"} {
		if below, found := strings.CutPrefix(file+"/", top); found {
			return area{work: true, temp: strings.Trim(below, "*./") != ""}
		}
	}
	for _, top := range lists()["service-folders"] {
		if below, found := strings.CutPrefix(file+"/", top+"/"); found {
			if name, _, _ := strings.Cut(below, "/"); name != "" && !strings.ContainsAny(name, "*?[") {
				return area{folder: top + "/" + name}
			}
			return area{}
		}
	}
	if rest, inUnknownDir := strings.CutPrefix(file, "*"); inUnknownDir {
		first, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
		// A container's own directory may be its root, or a home.
		return area{work: !is("system-tops", first) && !oneOf(first, "root", "home") && (!strings.HasPrefix(first, ".") || is("build-output", first))}
	}
	top, below, _ := strings.Cut(strings.TrimPrefix(file, "/"), "/")
	return area{work: strings.HasPrefix(file, "/") && !is("system-tops", top) && top != "" && !strings.ContainsAny(top, "*?[{") &&
		(below != "" || !oneOf(top, "home", "Users", "mnt", "media"))}
}

// outside names what the policy objects to only for where it lies.
func (c *command) outside() error {
	if c.place != "" {
		return c.remoteWork()
	}
	for _, deleted := range c.Deletes {
		if !inside(deleted) {
			return errDestructive
		}
	}
	for _, written := range slices.DeleteFunc(slices.Clone(c.Writes), inside) {
		dir, says := path.Dir(written.Path), "write files in "
		if written.IsDir || written.Recursive || c.Program == "mkdir" {
			dir = written.Path
		} else if dir == c.input.Request.Home {
			dir, says = written.Path, "write to " // the home as a whole is never granted
		}
		if !written.Known || written.Glob || c.Program == "mv" || !c.ownFolder(written.Zone, dir) {
			return fmt.Errorf("writing %s is answered one command at a time", written.Path)
		}
		c.addPlain("write", says+dir, dir)
	}
	if c.actsOnDirectory() && !inside(c.Dir) {
		if !c.Dir.Known || !c.ownFolder(c.Dir.Zone, c.Dir.Path) {
			return fmt.Errorf("working in %s is answered one command at a time", c.Dir.Path)
		}
		c.addPlain("build", "build, test and commit in "+c.Dir.Path, c.Dir.Path)
	}
	if script := c.Code.File; script.Path != "" && script.Path != c.Executable.Path && !inside(script) {
		return c.runsFile(script)
	}
	return nil
}

func inside(file parse.Path) bool {
	return slices.Contains([]parse.Zone{parse.ZoneWorkspace, parse.ZoneTemp, parse.ZoneStream}, file.Zone)
}

// ownFolder reports whether a directory holds a person's files, and no program's settings.
func (c *command) ownFolder(zone parse.Zone, dir string) bool {
	below, inHome := strings.CutPrefix(dir, c.input.Request.Home+"/")
	first, _, _ := strings.Cut(below, "/")
	if zone == parse.ZoneHome {
		return inHome && !strings.HasPrefix(first, ".") && !oneOf(first, "bin", "Library") || inHome && strings.Count(below, "/") >= 2 && is("notes-folders", below)
	}
	return zone == parse.ZoneCache || zone == parse.ZoneOther && dir != "/"
}

func (c *command) actsOnDirectory() bool {
	return c.does(spec.Builds, spec.InstallsDeclared, spec.ChangesRepo) || c.Code.Source == parse.CodeModule
}

// runsFile names a script by its path, with the words that say what it is to do.
func (c *command) runsFile(script parse.Path) error {
	if !script.Known || script.Glob || script.Created || len(c.Code.Origins) > 0 {
		return errUnknown
	}
	args := c.Args[slices.Index(c.Args, script.Text)+1:]
	words, err := c.leadingWords(script.Path, args)
	if err == nil {
		c.add("run", "run `"+words+"`", words)
	}
	return err
}

// remoteWork takes the other machine's home, temp and data directories for a workspace.
func (c *command) remoteWork() error {
	if c.input.Request.Profile == "strict" {
		return c.operation()
	}
	c.worksOn(c.place)
	for _, written := range c.Writes {
		if written.Zone == parse.ZoneStream {
			continue
		}
		// Moving a whole top directory away loses it as surely as deleting it.
		moved := c.Program == "mv" && slices.ContainsFunc(c.Reads, func(read parse.Path) bool { return read.Text == written.Text })
		if written.Glob && written.Known && (c.Program == "" || is("emptiers", c.Program)) || moved && strings.Count(written.Path, "/") < 2 && strings.HasPrefix(written.Path, "/") {
			return errDestructive
		}
		if namesSecret(written.Path) {
			return errSecret
		}
		if oneOf(c.Program, "tar", "unzip") && written.Path == "~" {
			c.addPlain("unpack", "unpack archives in the home directory")
			continue
		}
		if err := errors.Join(c.placed(written), c.changes(written.Path)); err != nil {
			return err
		}
	}
	for _, deleted := range c.Deletes {
		if err := c.deletesThere(deleted); err != nil {
			return err
		}
	}
	if c.actsOnDirectory() {
		if err := c.placed(c.Dir); err != nil {
			return err
		}
		if homeTop().FindString(c.Dir.Path) != c.Dir.Path {
			if err := c.changes(c.Dir.Path); err != nil {
				return err
			}
		}
	}
	if script := c.Code.File; script.Path != "" && script.Path != c.Executable.Path {
		if err := c.placed(script); err != nil {
			return err
		}
		// A script there cannot be read from here, as one that is yet to be made cannot.
		c.explained = every(c.Unknowns, func(u parse.Unknown) bool {
			return u.Kind == parse.UnknownOperand || u.Kind == parse.UnknownCode && u.Text == script.Text
		})
		if !areaOf(script.Path).work && !strings.HasSuffix(script.Path, "/bin/activate") {
			return c.runsFile(script)
		}
	}
	return nil
}

// readsListed names reading, on another machine, the files that ls or find has named.
func (c *command) readsListed() {
	if c.place != "" && c.does(spec.ReadOnly) && len(c.Writes)+len(c.Deletes) == 0 && len(c.Inputs) > 0 && c.fedBy(among("listers")) &&
		every(c.Inputs, func(origin parse.Origin) bool { return len(origin.Reads) == 0 }) && every(c.Unknowns, func(u parse.Unknown) bool { return u.Kind != parse.UnknownCode }) {
		c.addPlain("read-listed", "give names that ls or find prints to programs that only read")
		c.explained = true
	}
}

// placed refuses a remote path whose unknown parts could lead anywhere.
func (c *command) placed(file parse.Path) error {
	if file.Known {
		return nil
	}
	loses := func(dir string) bool {
		return wanders(strings.ReplaceAll(dir, "..", "")) || wanders(dir) && strings.HasPrefix(file.Path, "*")
	}
	lost := c.others(func(other *command) bool {
		return other.Remote == c.Remote && (oneOf(other.Program, "cd", "pushd") && slices.ContainsFunc(other.Args, loses) ||
			other.leadsTo(c) && slices.ContainsFunc(other.values("-c", "--chdir", "--cwd"), wanders) && other.Family != "shell")
	})
	if wanders(file.Text) || len(lost) > 0 || slices.ContainsFunc(c.values("-C"), wanders) {
		return errUnknown
	}
	return nil
}

func wanders(text string) bool {
	return strings.ContainsAny(computedWord().ReplaceAllString(text, ""), "$`…") || strings.Contains(text, "..") || text == "-"
}

// changes adds what it takes, beyond work on the machine, to change a file there.
func (c *command) changes(file string) error {
	switch area := areaOf(file); {
	case area.folder != "":
		c.addPlain("write", "work in "+area.folder, area.folder)
	case !area.work:
		return fmt.Errorf("%s belongs to the system or to a user's settings", file)
	}
	return nil
}

func (c *command) deletesThere(deleted parse.Path) error {
	if err := errors.Join(c.placed(deleted), c.changes(deleted.Path)); err != nil {
		return err
	}
	switch {
	case areaOf(deleted.Path).temp, is("build-output", path.Base(deleted.Path)):
	case namesSecret(deleted.Path):
		return errSecret
	case !deleted.Recursive && !deleted.Glob:
		c.addPlain("delete", "delete single files by name")
	case deleted.Known && strings.Count(strings.TrimRight(homeTop().ReplaceAllString(deleted.Path, "/"), "/*."), "/") >= 2:
		c.addPlain("delete", "delete all of "+deleted.Path, deleted.Path)
	default:
		return errDestructive
	}
	return nil
}
