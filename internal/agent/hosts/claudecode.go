package hosts

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/textfile"
)

// ClaudeCode is the name of Anthropic's agent.
const ClaudeCode = "claude-code"

// claudeSafeguard stops the !`command` of a skill, which reaches no hook.
const claudeSafeguard = "disableSkillShellExecution"

func claudeCode() Host {
	return Host{
		Name: ClaudeCode, Title: "Claude Code", Program: "claude", Files: claudeFiles,
		Protocol: Protocol{
			Before: "PreToolUse", After: []string{"PostToolUse", "PostToolUseFailure"},
			Tools: Tools{
				{Name: "Bash", Kind: Shell, Subject: "command"},
				{Name: "Monitor", Kind: Shell, Subject: "command", Instead: "ws"},
				{Name: "PowerShell", Kind: PowerShell, Subject: "command"},
				{Name: "Read", Kind: Read, Subject: "file_path"},
				{Name: "Grep", Kind: Search, Subject: "path", Pattern: "pattern", Glob: "glob", Mode: "output_mode"},
				{Name: "WebFetch", Kind: Fetch, Subject: "url"},
				{Name: "Write", Kind: Write, Subject: "file_path"},
				{Name: "Edit", Kind: Write, Subject: "file_path"},
				{Name: "MultiEdit", Kind: Write, Subject: "file_path"},
				{Name: "NotebookEdit", Kind: Write, Subject: "notebook_path"},
			},
			Timeout: 10 * time.Minute, ProjectVariable: "CLAUDE_PROJECT_DIR", KeepsDir: true, MCP: mcpNamed("mcp__", "__"),
			Read: readFlat, Sample: sampleFlat, Outcome: claudeOutcome, Tell: claudeTell,
			Deny: deciding("deny"), Effect: effectOf[permission], Allow: claudeAllow, Ask: deciding("ask"), AskHolds: claudeAskHolds,
		},
		Hook:      hookList{unit: time.Second, onFailure: "block", safeguard: claudeSafeguard, byteOrderMark: true},
		Server:    ServerFormat{Entries: claudeServer, Read: readJSONServer},
		Obstacles: claudeObstacles, Steps: claudeSteps, Guidance: claudeGuidance, ExtraDirs: claudeExtraDirs,
	}
}

func claudeFiles(scope Scope, m Machine) Files {
	const moved = "CLAUDE_CONFIG_DIR"
	places := dirs{m.variable(moved, m.Home+"/.claude"), ".claude", "/etc/claude-code", "/Library/Application Support/ClaudeCode"}
	return places.files(scope, m, func(dir string) Files {
		if scope == System {
			// No MCP: managed-mcp.json would switch off every user's own servers.
			return Files{Hooks: dir + "/managed-settings.json", Switches: []string{dir + "/managed-settings.d"}}
		}
		servers := filepath.Join(m.variable(moved, m.Home), ".claude.json")
		if scope == Project {
			servers = filepath.Join(m.Project, ".mcp.json")
		}
		return Files{Hooks: dir + "/settings.json", MCP: servers, Switches: []string{dir + "/settings.local.json"}}
	})
}

func claudeMode(c Call) string { return Optional[string](c.payload, "permission_mode") }

// claudeAllow leaves the prompt where it also guards something that the policy has not judged.
func claudeAllow(c Call) Reply {
	const escape = "dangerouslyDisableSandbox"
	if c.Input.Has(escape) && string(c.Input[escape]) != "false" || claudeMode(c) == "plan" {
		return Reply{}
	}
	return deciding("allow")("allowed")
}

// claudeAskHolds lists the modes in which the real client is shown to prompt. In auto some
// versions are reported to run the command, and a payload does not give the version.
func claudeAskHolds(c Call) bool {
	return slices.Contains([]string{"", "default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"}, claudeMode(c))
}

func claudeTell(c Call, note string) Reply {
	type output struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	return answer(map[string]output{"hookSpecificOutput": {c.Event, signed(note)}})
}

func claudeOutcome(c Call) Outcome {
	outcome, response := flatOutcome(c), Optional[Object](c.payload, "tool_response")
	outcome.Aborted = Optional[bool](c.payload, "is_interrupt") || Optional[bool](response, "interrupted")
	if failure := Optional[string](c.payload, "error"); failure != "" {
		first, _, _ := strings.Cut(failure, "\n")
		outcome.ExitCode = numberAfter("Exit code ", first)
	} else if response.Has("stdout") && !outcome.Aborted && !response.Has("backgroundTaskId") && !response.Has("returnCodeInterpretation") {
		// Claude Code also counts grep's 1 as success, and then interprets it.
		outcome.ExitCode = new(0)
	}
	return outcome
}

func claudeServer(files Files, argv []string) []Entry {
	return []Entry{
		jsonServer(files.MCP, "mcpServers", struct {
			Type string `json:"type"`
			program
		}{"stdio", program{argv[0], argv[1:]}}),
		elementEntry("permission for the MCP tools", files.Hooks, []string{"permissions", "allow"}, "mcp__"+ownName),
	}
}

type claudeSettings struct {
	DisableAllHooks       bool  `json:"disableAllHooks"`
	AllowManagedHooksOnly bool  `json:"allowManagedHooksOnly"`
	Safeguard             *bool `json:"disableSkillShellExecution"`
	Permissions           struct {
		AdditionalDirectories []string `json:"additionalDirectories"`
	} `json:"permissions"`
}

// claudeSettingsIn lists the files of a scope, of which a later one wins.
func claudeSettingsIn(scope Scope, m Machine) []string {
	files := claudeFiles(scope, m)
	if scope != System {
		return append([]string{files.Hooks}, files.Switches...)
	}
	dropIns, _ := filepath.Glob(files.Switches[0] + "/*.json") // a bad pattern matches nothing
	return append([]string{files.Hooks}, dropIns...)
}

func claudeObstacles(site Site, _ Hook) (found []Obstacle) {
	const skills = "a skill's !`command` runs without the hook, since " + claudeSafeguard
	unguardedSkills := []Obstacle{sometimes("%s is not set; install it again", skills)}
	for _, scope := range Scopes() {
		for _, path := range claudeSettingsIn(scope, site.Machine) {
			set := readSettings[claudeSettings](path)
			// Only managed settings turn managed hooks off.
			if set.DisableAllHooks && (site.Scope != System || scope == System) {
				found = append(found, switchedOff("disableAllHooks", path))
			}
			if set.AllowManagedHooksOnly && scope == System && site.Scope != System {
				found = append(found, managedOnly(site, "allowManagedHooksOnly", path))
			}
			if isOff(set.Safeguard) {
				unguardedSkills = []Obstacle{sometimes("%s is false in %s", skills, path)}
			} else if set.Safeguard != nil {
				unguardedSkills = nil
			}
		}
	}
	return append(found, unguardedSkills...)
}

func claudeSteps(site Site, withServer bool) (steps []string) {
	if site.Scope == Project && withServer {
		steps = append(steps, "Accept the project's MCP server when Claude Code asks.")
	}
	if set := readSettings[claudeSettings](site.Files().Hooks); !isOff(set.Safeguard) {
		steps = append(steps, "If a skill of yours has a !`command`, have it ask the agent to run that. It would reach no hook, so "+claudeSafeguard+" is on.")
	}
	return steps
}

// claudeGuidance makes no CLAUDE.md, which could displace the project's AGENTS.md.
func claudeGuidance(project string) []string {
	if exists(project + "/CLAUDE.md") {
		return []string{"CLAUDE.md"}
	}
	return nil
}

func claudeExtraDirs(m Machine, args []string) []string {
	extra := flagValues(args, "--add-dir", true)
	for _, path := range slices.Concat(claudeSettingsIn(User, m), claudeSettingsIn(System, m)) {
		// Every call comes here, and few people have the setting.
		if text, _ := textfile.Read(path, maxSettingsBytes); bytes.Contains(text, []byte("additionalDirectories")) {
			extra = append(extra, readSettings[claudeSettings](path).Permissions.AdditionalDirectories...)
		}
	}
	return extra
}
