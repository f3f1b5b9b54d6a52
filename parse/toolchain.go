package parse

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/value"
)

//go:embed toolchain.txt
var toolchainSetUp string

// isListedSetUp reports whether toolchain.txt has a line of that kind for the text.
func isListedSetUp(kind, text string) bool {
	for line := range strings.Lines(toolchainSetUp) {
		if pattern, found := strings.CutPrefix(strings.TrimSpace(line), kind+" "); found && glob.Match(pattern, text) {
			return true
		}
	}
	return false
}

// setsUpToolchain reports whether a sourced file is a version manager's own.
// Like an installed program it is not read: it lies where a write would ask,
// and the functions that it defines have specs.
func (c *command) setsUpToolchain(file Path) bool {
	if !file.Known || file.Glob || c.fileAt(file.Path) != nil {
		return false
	}
	switch file.Zone {
	case ZoneHome:
		return isListedSetUp("source", "~/"+file.Relative)
	case ZoneSystem:
		return isListedSetUp("source", file.Path)
	}
	return false
}

// printedByToolchain reports whether code is nothing but what a version manager prints for eval.
func (c *command) printedByToolchain(code value.Value) bool {
	if code.Text != value.Mark || len(code.Holes) != 1 {
		return false
	}
	origins := c.origins(code.Taint)
	text, substituted := strings.CutPrefix(code.Holes[0].Source, "$(")
	return substituted && len(origins) == 1 && isListedSetUp("eval", strings.TrimSuffix(text, ")"))
}

// notePathAdditions fills in Variable.Added.
func (c *command) notePathAdditions() {
	for i, variable := range c.Env {
		if variable.Name != "PATH" {
			continue
		}
		inherited, _ := c.getenv("PATH")
		old := append(strings.Split(inherited, ":"), "$PATH")
		if c.remote != "" {
			old = []string{"$PATH", ""} // which is what $PATH comes to where it is not known
		}
		var added []string
		for dir := range strings.SplitSeq(variable.Value, ":") {
			switch {
			case slices.Contains(old, dir):
			case dir == "":
				added = append(added, ".")
			default:
				added = append(added, dir)
			}
		}
		c.Env = slices.Clone(c.Env)
		c.Env[i].Added = strings.Join(added, ":")
	}
}
