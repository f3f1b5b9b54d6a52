package hosts

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is what a tool does, and so what its subject is.
type Kind int

// The kinds.
const (
	Shell      Kind = iota + 1 // runs a command
	PowerShell                 // runs a command that is not in a POSIX shell's language
	Write                      // changes the file at a path
	Patch                      // changes the files of a patch in the format of apply_patch
)

// Tool is one of a host's tools.
type Tool struct {
	Name string
	Kind Kind
	// Subject is the argument that holds the command, path or patch.
	Subject string
	// Dir, if set, is the argument that moves the call to another directory.
	Dir string
	// Instead, if set, is an argument with which a call that has no subject does nothing to judge.
	Instead string
}

// RunsCommands reports whether the tool's subject is a command.
func (t Tool) RunsCommands() bool { return t.Kind == Shell || t.Kind == PowerShell }

// Paths returns the files that a call changes, as the model named them.
func (t Tool) Paths(call Call) (paths []string, err error) {
	subject, err := call.Input.Text(t.Subject)
	if t.Kind == Patch {
		paths = patchPaths(subject)
	} else if subject != "" {
		paths = []string{subject}
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("the payload names no file for the tool %s", t.Name)
	}
	return paths, err
}

func patchPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if path, ok := strings.CutPrefix(strings.TrimSpace(line), header); ok && path != "" {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
}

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
