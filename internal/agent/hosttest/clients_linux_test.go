package hosttest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// client says how to run one coding agent headless against the mock model.
// Each runs in its most permissive mode, so that only guardexec can refuse.
type client struct {
	name string
	argv []string
	// prompting, added to argv, turns the client's own prompts on. Headless, it
	// refuses what it would prompt for.
	prompting []string
	env       []string
	// files are the settings that a user would have, by path below home.
	files map[string]string
	// shell runs command in dir, which is relative to the project or empty.
	shell func(command, dir string) call
	write func(path, content string) call
	mcp   func(tool string, args object) call
	// read is nil if the client reads through its shell.
	read func(path string) call
	// setup, if set, is run once before the client.
	setup []string
	// hidesCrash is set if the model is not told why a hook failed, and endsAtRefusal if it is not called again.
	hidesCrash, endsAtRefusal bool
}

// modelURL stands for the mock model's address in a client's env and files.
const modelURL = "MODEL_URL"

// installed returns the path of a file that npm installed. ARCH stands for
// npm's name of this machine's architecture.
func installed(path string) string {
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return filepath.Join(os.Getenv(hostsVariable), "node_modules", strings.ReplaceAll(path, "ARCH", arch))
}

func with(args object, name, value string) object {
	if value != "" {
		args[name] = value
	}
	return args
}

func clients() []client { return []client{claudeCode(), codex(), geminiCLI(), openCode()} }

func claudeCode() client {
	return client{
		name:      "claude-code",
		argv:      []string{installed("@anthropic-ai/claude-code-linux-ARCH/claude"), "-p", "go", "--permission-mode", "bypassPermissions"},
		prompting: []string{"--permission-mode", "default"},
		env: []string{
			"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=dummy", "ENABLE_TOOL_SEARCH=false",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1",
		},
		shell: func(command, dir string) call {
			if dir != "" {
				command = fmt.Sprintf("cd %s && %s", dir, command)
			}
			return call{tool: "Bash", args: object{"command": command}}
		},
		write: func(path, content string) call {
			return call{tool: "Write", args: object{"file_path": path, "content": content}}
		},
		read: readTool("Read", "file_path"),
		mcp:  func(tool string, args object) call { return call{tool: "mcp__guardexec__" + tool, args: args} },
	}
}

func codex() client {
	return client{
		name: "codex",
		argv: []string{"node", installed("@openai/codex/bin/codex.js"), "exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access", "go"},
		env:  []string{"MOCK_KEY=dummy"},
		files: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = { name = "mock", base_url = "` + modelURL + `/v1", wire_api = "responses", env_key = "MOCK_KEY" }
`},
		shell: func(command, dir string) call {
			return call{tool: "exec_command", args: with(object{"cmd": command}, "workdir", dir)}
		},
		write: func(path, content string) call {
			return call{tool: "apply_patch", freeform: fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, content)}
		},
		mcp: func(tool string, args object) call { return call{tool: tool, namespace: "mcp__guardexec", args: args} },
	}
}

func geminiCLI() client {
	return client{
		name: "gemini-cli",
		argv: []string{"node", installed("@google/gemini-cli/bundle/gemini.js"), "-m", "gemini-2.5-flash", "-p", "go", "--approval-mode", "yolo"},
		env:  []string{"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=" + modelURL, "GEMINI_CLI_TRUST_WORKSPACE=true"},
		files: map[string]string{".gemini/settings.json": `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false}
}
`},
		shell: func(command, dir string) call {
			return call{tool: "run_shell_command", args: with(object{"command": command}, "dir_path", dir)}
		},
		write: func(path, content string) call {
			return call{tool: "write_file", args: object{"file_path": path, "content": content}}
		},
		read: readTool("read_file", "file_path"),
		mcp:  func(tool string, args object) call { return call{tool: "mcp_guardexec_" + tool, args: args} },
	}
}

func openCode() client {
	return client{
		name: "opencode",
		argv: []string{installed("opencode-linux-ARCH/bin/opencode"), "run", "go"},
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
		},
		files: map[string]string{".config/opencode/opencode.json": `{
  "$schema": "https://opencode.ai/config.json",
  "model": "mock/m",
  "permission": {"external_directory": "allow"},
  "provider": {"mock": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "` + modelURL + `/v1", "apiKey": "dummy"},
    "models": {"m": {}}
  }}
}
`},
		shell: func(command, dir string) call {
			return call{tool: "bash", args: with(object{"command": command, "description": "a step"}, "workdir", dir)}
		},
		write: func(path, content string) call {
			return call{tool: "write", args: object{"filePath": path, "content": content}}
		},
		read: readTool("read", "filePath"),
		mcp:  func(tool string, args object) call { return call{tool: "guardexec_" + tool, args: args} },
	}
}
