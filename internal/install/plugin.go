package install

import (
	_ "embed" // for the plugin's source
	"encoding/json"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/guardexec/guardexec/internal/hosts"
)

//go:embed plugin.js
var pluginSource string

const pluginMark = `// Written by "guardexec install opencode"`

// pluginSettings is the one line of the plugin that varies.
type pluginSettings struct {
	Command    []string `json:"command"`
	TimeoutMs  int64    `json:"timeoutMs"`
	ShellTools []string `json:"shellTools"`
	WriteTools []string `json:"writeTools"`
}

func (s Site) pluginParts(options Options) []part {
	files := s.files()
	settings := pluginSettings{s.hookCommand(options), options.Timeout.Milliseconds(), s.Host.ShellTools, s.Host.WriteTools}
	parts := []part{{what: "hook", path: files.Hooks, put: settings.put, drop: dropPlugin}}
	if s.Scope == hosts.System {
		// OpenCode looks for plugins in no managed directory, so the settings name this one.
		installed := hosts.Machine{Home: s.Machine.Home}
		address := url.URL{Scheme: "file", Path: filepath.ToSlash(s.Host.Files(s.Scope, installed).Hooks)}
		parts = append(parts, elementPart("plugin entry", files.MCP, []string{"plugin"}, address.String()))
	}
	return parts
}

func (p pluginSettings) put(text string) (string, error) {
	if text != "" && !strings.HasPrefix(text, pluginMark) {
		return "", errors.New("it is a plugin that guardexec did not write; move it away")
	}
	line, err := json.Marshal(p)
	return strings.Replace(pluginSource, "SETTINGS", string(line), 1), err
}

func dropPlugin(text string) (string, error) {
	if strings.HasPrefix(text, pluginMark) {
		return "", nil
	}
	return text, nil
}

// readPlugin returns the settings of a plugin that put wrote.
func readPlugin(text string) (settings pluginSettings, err error) {
	_, line, _ := strings.Cut(text, "\nconst settings = ")
	if json.NewDecoder(strings.NewReader(line)).Decode(&settings) == nil && len(settings.Command) > 0 {
		if current, err := settings.put(""); err == nil && current == strings.ReplaceAll(text, "\r\n", "\n") {
			return settings, nil
		}
	}
	return settings, errors.New("the plugin was edited, or another version of guardexec wrote it")
}
