package hosts

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/text/bounded"
	"github.com/guardexec/guardexec/internal/text/confedit"
)

// Codex is the name of OpenAI's agent.
const Codex = "codex"

const (
	codexTrustStep = "Start codex in a terminal and trust the hook when it asks. Until then Codex skips the hook, and codex exec does so without a word."
	codexLaunchDir = "Restart Codex if the directory that it was started in is removed. It cannot start a hook there, and runs commands unchecked."
)

// Codex counts allow and ask as a failure of the hook, and runs the command. It gives no exit code.
func codex() Host {
	return Host{
		Name: Codex, Title: "Codex", Program: "codex", Files: codexFiles,
		Protocol: Protocol{
			Before: "PreToolUse", After: []string{"PostToolUse"},
			Tools: Tools{
				{Name: "Bash", Kind: Shell, Subject: "command"},
				{Name: "apply_patch", Kind: Patch, Subject: "command"},
				{Name: "view_image", Kind: Read, Subject: "path"},
			},
			Timeout: 10 * time.Minute, MCP: mcpNamed("mcp__", "__"),
			Read: readFlat, Sample: sampleFlat, Outcome: flatOutcome, Deny: deciding("deny"), Effect: effectOf[permission],
		},
		Hook:      hookList{unit: time.Second, members: []string{"hooks", "description"}},
		Server:    ServerFormat{Entries: codexServer, Read: readTableServer(bounded.TOML)},
		Obstacles: codexObstacles, Steps: codexSteps, ExtraDirs: codexExtraDirs,
	}
}

func codexFiles(scope Scope, m Machine) Files {
	places := dirs{user: m.variable("CODEX_HOME", m.Home+"/.codex"), project: ".codex", linux: "/etc/codex"}
	return places.files(scope, m, func(dir string) Files {
		files := Files{Hooks: dir + "/hooks.json", MCP: dir + "/config.toml", Switches: []string{dir + "/config.toml"}}
		if scope == System {
			files.Switches = append(files.Switches, dir+"/requirements.toml")
		}
		return files
	})
}

func codexServer(files Files, argv []string) []Entry {
	// Codex hands a server few variables.
	forwarded := []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "SSH_AUTH_SOCK"}
	return []Entry{tableServer(files.MCP, struct {
		Command   string   `toml:"command"`
		Args      []string `toml:"args"`
		Timeout   int64    `toml:"tool_timeout_sec"`
		Approval  string   `toml:"default_tools_approval_mode"`
		Forwarded []string `toml:"env_vars"`
	}{argv[0], argv[1:], int64(callTimeout.Seconds()), "approve", forwarded}, confedit.SetTOML)}
}

type codexSettings struct {
	AllowManagedHooksOnly bool `toml:"allow_managed_hooks_only"`
	Features              struct {
		Hooks *bool `toml:"hooks"`
	} `toml:"features"`
	Hooks struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
			Enabled     *bool  `toml:"enabled"`
		} `toml:"state"`
	} `toml:"hooks"`
	Sandbox struct {
		WritableRoots []string `toml:"writable_roots"`
	} `toml:"sandbox_workspace_write"`
}

func codexObstacles(site Site, hook Hook) (found []Obstacle) {
	for _, scope := range Scopes() {
		for _, path := range site.filesIn(scope).Switches {
			set := readSettings[codexSettings](path)
			if isOff(set.Features.Hooks) {
				found = append(found, switchedOff("features.hooks", path))
			}
			if set.AllowManagedHooksOnly && scope == System && site.Scope != System {
				found = append(found, managedOnly(site, "allow_managed_hooks_only", path))
			}
		}
	}
	// Whether a trusted hook has changed since is for Codex to say, by a hash of its own.
	key := fmt.Sprintf("%s:pre_tool_use:%d:%d", site.Files().Hooks, hook.group, hook.handler)
	trust := readSettings[codexSettings](site.filesIn(User).MCP).Hooks.State[key]
	if site.Scope != System && (trust.TrustedHash == "" || isOff(trust.Enabled)) {
		found = append(found, sometimes(codexTrustStep))
	}
	if version := codexVersion(site.Machine); version != nil && slices.Compare(version, []int{0, 154}) < 0 {
		found = append(found, always("Codex %d.%d does not tell the hook which directory a command runs in; update it to 0.154 or later", version[0], version[1]))
	}
	return append(found, sometimes(codexLaunchDir))
}

// codexVersion returns the major and minor version of the Codex on PATH, or nil.
func codexVersion(m Machine) []int {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, m.lookPath("codex"), "--version")
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", m.Env, time.Second
	output, _ := cmd.Output() // no output has no version
	version := make([]int, 2)
	if _, err := fmt.Sscanf(string(output), "codex-cli %d.%d", &version[0], &version[1]); err != nil {
		return nil
	}
	return version
}

func codexSteps(site Site, _ bool) []string {
	if site.Scope == System {
		return nil
	}
	// A hook that has been brought up to date must be trusted anew.
	return append([]string{codexTrustStep}, trustProjectStep(site)...)
}

func codexExtraDirs(m Machine, args []string) []string {
	return append(flagValues(args, "--add-dir", false), readSettings[codexSettings](codexFiles(User, m).MCP).Sandbox.WritableRoots...)
}
