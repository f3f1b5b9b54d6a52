package hosts

import (
	_ "embed" // for the plugin's source
	"path/filepath"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/text/confedit"
)

// OpenClaw is the name of the OpenClaw assistant.
const OpenClaw = "openclaw"

//go:embed openclaw.js
var openClawSource string

const (
	openClawPackage  = `{"name": "guardexec", "version": "1.0.0", "type": "module", "openclaw": {"extensions": ["./index.js"]}}` + "\n"
	openClawManifest = `{"id": "guardexec", "activation": {"onStartup": true}, "configSchema": {"type": "object", "additionalProperties": false}}` + "\n"
)

// The wrapper tool_call is not in the table: the hook is called again for the tool behind it.
func openClaw() Host {
	alias := []string{"file_path", "filePath", "file"}
	return Host{
		Name: OpenClaw, Title: "OpenClaw", Program: "openclaw", Files: openClawFiles,
		Protocol: Protocol{
			Before: "before_tool_call",
			Tools: Tools{
				{Name: "exec", Kind: Shell, Subject: "command", Dir: "workdir", Env: "env"},
				{Name: "bash", Kind: Shell, Subject: "command", Dir: "workdir", Env: "env"},
				{Name: "read", Kind: Read, Subject: "path", Also: alias},
				{Name: "write", Kind: Write, Subject: "path", Also: alias},
				{Name: "edit", Kind: Write, Subject: "path", Also: alias},
				{Name: "apply_patch", Kind: Patch, Subject: "input"},
				{Name: "web_fetch", Kind: Fetch, Subject: "url"},
			},
			Timeout: 9 * time.Minute, MaxTimeout: 9 * time.Minute, MCP: mcpNamed("", "__"),
			Read: openClawCall, Sample: sampleEvent("params"), Deny: pluginDeny, Effect: pluginEffect,
		},
		Hook: plugin{handler: openClawSource, more: openClawEntries}, Obstacles: openClawObstacles,
	}
}

func openClawFiles(scope Scope, m Machine) Files {
	places := dirs{user: m.variable("OPENCLAW_STATE_DIR", m.Home+"/.openclaw")}
	return places.files(scope, m, func(dir string) Files {
		own := dir + "/extensions/guardexec"
		settings := m.variable("OPENCLAW_CONFIG_PATH", dir+"/openclaw.json")
		return Files{Hooks: own + "/index.js", Switches: []string{settings, own + "/package.json", own + "/openclaw.plugin.json"}}
	})
}

func openClawCall(payload Object) (Call, error) {
	c, err := readEvent("params")(payload)
	// This exec carries JavaScript, which acts only through other tools.
	if kind := Optional[string](c.payload, "toolKind"); kind == "code_mode_exec" {
		c.Tool = kind
	}
	return c, err
}

func openClawEntries(site Site) []Entry {
	files := site.Files()
	own, at, allowList := filepath.Dir(files.Hooks), []string{"plugins", "entries", ownName}, []string{"plugins", "allow"}
	enabled := jsonEntry("plugin entry", files.Switches[0],
		func(doc *confedit.JSON) error { return doc.Set(below(at, "enabled"), true) },
		func(doc *confedit.JSON) error { doc.Delete(at); return nil })
	allowed := elementEntry("", "", allowList, ownName)
	// The settings are JSON5. What is beyond JSON with comments is left to OpenClaw, as the obstacles say.
	both := func(first, second func(string) (string, error)) func(string) (string, error) {
		return func(text string) (string, error) {
			var names []string
			if getJSON(text, allowList, &names) != nil {
				return text, nil //nolint:nilerr // see above
			}
			text, err := first(text)
			// A new list would shut out every other plugin.
			if err != nil || len(names) == 0 {
				return text, err
			}
			return second(text)
		}
	}
	enabled.Put, enabled.Drop = both(enabled.Put, allowed.Put), both(enabled.Drop, allowed.Drop)
	return []Entry{
		ownFile("plugin's package", own+"/package.json", `{"name": "guardexec"`, openClawPackage),
		ownFile("plugin's manifest", own+"/openclaw.plugin.json", `{"id": "guardexec"`, openClawManifest),
		enabled,
	}
}

type openClawSettings struct {
	Plugins struct {
		Enabled *bool    `json:"enabled"`
		Allow   []string `json:"allow"`
		Deny    []string `json:"deny"`
		Entries map[string]struct {
			Enabled bool `json:"enabled"`
		} `json:"entries"`
	} `json:"plugins"`
}

func openClawObstacles(site Site, _ Hook) (found []Obstacle) {
	files := site.Files()
	path := files.Switches[0]
	switch set := readSettings[openClawSettings](path).Plugins; {
	case isOff(set.Enabled):
		found = append(found, switchedOff("plugins.enabled", path))
	case slices.Contains(set.Deny, ownName):
		found = append(found, switchedOff("plugins.deny", path))
	case !set.Entries[ownName].Enabled || len(set.Allow) > 0 && !slices.Contains(set.Allow, ownName):
		found = append(found, always("%s does not enable the plugin, or is JSON5 that guardexec cannot read; run: openclaw plugins enable guardexec", path))
	}
	for _, path := range files.Switches[1:] {
		if !exists(path) {
			found = append(found, always("%s is missing; install it again", path))
		}
	}
	return append(found, sometimes("Do not start OpenClaw with \"openclaw agent exec\", which calls no hook and runs commands unchecked. Use the Gateway or \"agent --local\"."))
}
