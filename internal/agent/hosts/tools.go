package hosts

import (
	"slices"
	"strings"
)

// Kind is what a tool does, and so what its subject is.
type Kind int

// The kinds. A tool without one is judged by its name.
const (
	Shell      Kind = iota + 1 // runs a command
	PowerShell                 // runs a command that is not in a POSIX shell's language
	Python                     // runs Python code
	Read                       // shows the file at a path
	Search                     // searches the files below a path, by default the directory
	Write                      // changes the file at a path
	Delete                     // removes the file at a path
	Patch                      // changes the files of a patch in the format of apply_patch
	Fetch                      // fetches a URL
)

// Tool is one of a host's tools. The fields that follow Kind name its arguments.
type Tool struct {
	Name string
	Kind Kind
	// Subject holds the command, the patch, or one or more paths or URLs. Also lists other arguments that can.
	Subject string
	Also    []string
	// Patch holds a patch, in a tool that takes either that or a path.
	Patch string
	// Prose holds text whose URLs are fetched.
	Prose string
	// Pattern and Glob hold what a search looks for, and in which files.
	// Mode must be "content" for the search to show lines, and not only names.
	Pattern, Glob, Mode string
	// Target is "files" if a search is for the names of files, and opens none.
	Target string
	// Wildcards is set if the paths of a read are patterns, which match hidden files too.
	Wildcards bool
	// Dir moves the call to another directory, and Env adds variables.
	Dir, Env string
	// Instead is an argument with which a call that has no subject runs no command.
	Instead string
}

// RunsCommands reports whether the tool's subject is a command.
func (t Tool) RunsCommands() bool { return t.Kind == Shell || t.Kind == PowerShell || t.Kind == Python }

// Tools is a host's table of tools.
type Tools []Tool

// Find returns the tool with this name.
func (tools Tools) Find(name string) (Tool, bool) {
	if at := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name }); at >= 0 {
		return tools[at], true
	}
	return Tool{}, false
}

// Names returns the names of the tools of these kinds, or of all if none is given.
func (tools Tools) Names(kinds ...Kind) (names []string) {
	for _, tool := range tools {
		if len(kinds) == 0 || slices.Contains(kinds, tool.Kind) {
			names = append(names, tool.Name)
		}
	}
	return names
}

// mcpNamed reads names of the form prefix, server, separator, tool.
func mcpNamed(prefix, separator string) func(Call) (server, tool string) {
	return func(c Call) (string, string) {
		rest, prefixed := strings.CutPrefix(c.Tool, prefix)
		if server, tool, found := strings.Cut(rest, separator); prefixed && found {
			return server, tool
		}
		return "", ""
	}
}
