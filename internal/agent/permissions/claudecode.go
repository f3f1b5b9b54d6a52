package permissions

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/confedit"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// claudeFile is one of Claude Code's settings files.
type claudeFile struct {
	path      string
	workspace config.Path
	// shared is set for the file that arrives with a clone.
	shared bool
}

// ClaudeCode reads the user's settings and those of the project at hand.
func ClaudeCode(place Place) (*Import, error) {
	files := []claudeFile{{path: filepath.Join(place.Dir, "settings.json")}}
	if place.Workspace != "" {
		dir, workspace := filepath.Join(place.Workspace, ".claude"), config.Path(place.Workspace)
		files = append(files,
			claudeFile{filepath.Join(dir, "settings.json"), workspace, true},
			claudeFile{filepath.Join(dir, "settings.local.json"), workspace, false})
	}
	found := newImport()
	for _, file := range files {
		if err := found.readClaudeFile(file); err != nil {
			return nil, err
		}
	}
	return found.finish()
}

func (i *Import) readClaudeFile(file claudeFile) error {
	data, err := textfile.Read(file.path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var permissions struct{ Allow, Ask, Deny []string }
	settings, err := confedit.ParseJSON(string(data))
	if err == nil {
		_, err = settings.Get([]string{"permissions"}, &permissions)
	}
	if err != nil {
		return fmt.Errorf("%s is not valid settings: %w", file.path, err)
	}
	i.Files = append(i.Files, file.path)
	for _, list := range []struct {
		verdict string
		rules   []string
	}{{deny, permissions.Deny}, {ask, permissions.Ask}, {allow, permissions.Allow}} {
		for _, text := range list.rules {
			i.addClaudeRule(file, list.verdict, text)
		}
	}
	return nil
}

func (i *Import) addClaudeRule(file claudeFile, verdict, text string) {
	origin := Skipped{Place: file.path, Rule: verdict + " " + text}
	tool, specifier, _ := strings.Cut(strings.TrimSpace(text), "(")
	specifier = strings.TrimSpace(strings.TrimSuffix(specifier, ")"))
	if prefix, found := strings.CutSuffix(specifier, ":*"); found {
		specifier = prefix + " *"
	}
	carried := false
	switch {
	case tool != "Bash":
		i.skip(origin, "it is about another tool than the shell")
		return
	case specifier == "" || specifier == "*":
		i.skip(origin, "it is about every command; the profile and ask settings do that here")
		specifier = "*"
	case verdict == allow && file.shared:
		i.skip(origin, "a project's shared file cannot allow anything; copy the rule to settings.local.json if you want it")
	default:
		rule := config.Rule{Command: specifier, Verdict: verdict, Workspace: file.workspace}
		start, found := strings.CutSuffix(specifier, "*")
		midWord := found && !strings.HasSuffix(start, " ")
		if midWord {
			rule.Command = start + " *"
		}
		if carried = i.add(origin, rule); carried && midWord {
			i.skip(origin, fmt.Sprintf("only in part, as %q: a * does not continue a word", rule.Command))
			carried = false
		}
	}
	if !carried && verdict != allow {
		i.restricted = append(i.restricted, strings.Fields(specifier)[0])
	}
}
