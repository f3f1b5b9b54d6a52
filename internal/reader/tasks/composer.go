package tasks

import (
	"encoding/json"
	"path"
	"strings"
)

func (p *planner) planComposer() {
	file := path.Join(p.dir, "composer.json")
	var fields, scripts map[string]json.RawMessage
	text, _ := p.text(file)
	if json.Unmarshal([]byte(text), &fields) != nil || json.Unmarshal(fields["scripts"], &scripts) != nil {
		return
	}
	for _, name := range p.call.Names {
		lines := make([]string, 1)
		if json.Unmarshal(scripts[name], &lines[0]) != nil && json.Unmarshal(scripts[name], &lines) != nil {
			p.Complete = false
		}
		for _, line := range lines {
			p.add(Step{Text: withArgs(composerCommand(line), p.call.Args), File: file, Dir: p.dir})
		}
	}
}

// composerCommand spells out a line that starts with @.
func composerCommand(line string) string {
	command, special := strings.CutPrefix(line, "@")
	switch first, _, _ := strings.Cut(command, " "); {
	case !special, first == "php", first == "composer":
		return command
	default:
		return "composer run-script " + command
	}
}
