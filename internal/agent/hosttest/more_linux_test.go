package hosttest

// shellTool makes calls of a shell tool. If it has no argument for a directory, the command goes there.
func shellTool(name, dirArgument string, more object) func(command, dir string) call {
	return func(command, dir string) call {
		args := object{"command": command}
		for name, value := range more {
			args[name] = value
		}
		if dirArgument != "" {
			with(args, dirArgument, dir)
		} else if dir != "" {
			args["command"] = "cd " + dir + " && " + command
		}
		return call{tool: name, args: args}
	}
}

func readTool(name, pathArgument string) func(string) call {
	return func(path string) call { return call{tool: name, args: object{pathArgument: path}} }
}

func writeTool(name, pathArgument, contentArgument string) func(path, content string) call {
	return func(path, content string) call {
		return call{tool: name, args: object{pathArgument: path, contentArgument: content}}
	}
}

func openClaw() client {
	return client{
		name: "openclaw",
		argv: []string{"node", installed("openclaw/openclaw.mjs"), "agent", "--local", "--agent", "main", "--message", "go"},
		env:  []string{"OPENCLAW_DISABLE_BONJOUR=1", "OPENCLAW_SKIP_CHANNELS=1", "OPENCLAW_NO_RESPAWN=1"},
		files: map[string]string{".openclaw/openclaw.json": `{
  "models": {"providers": {"mock": {"baseUrl": "` + modelURL + `/v1", "api": "openai-completions", "apiKey": "dummy",
    "models": [{"id": "m", "name": "m", "contextWindow": 200000, "maxTokens": 4096}]}}},
  "agents": {"defaults": {"model": {"primary": "mock/m"}, "workspace": "~/project", "skipBootstrap": true}},
  "update": {"checkOnStart": false}
}
`},
		shell: shellTool("exec", "workdir", nil), read: readTool("read", "path"), write: writeTool("write", "path", "content"),
	}
}

func pi() client {
	return client{
		name: "pi",
		argv: []string{"node", installed("@earendil-works/pi-coding-agent/dist/bundle/cli.js"), "--provider", "mock", "--model", "m", "-p", "go"},
		env:  []string{"PI_OFFLINE=1"},
		files: map[string]string{".pi/agent/models.json": `{"providers": {"mock":
  {"baseUrl": "` + modelURL + `/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "m"}]}}}`},
		shell: shellTool("bash", "", nil), read: readTool("read", "path"), write: writeTool("write", "path", "content"),
	}
}

func copilotCLI() client {
	return client{
		name: "copilot-cli",
		argv: []string{installed("@github/copilot-linux-ARCH/copilot"), "-p", "go", "--allow-all"},
		env: []string{
			"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=" + modelURL + "/v1", "COPILOT_PROVIDER_API_KEY=dummy",
			"COPILOT_MODEL=m", "COPILOT_AUTO_UPDATE=false",
		},
		shell: shellTool("bash", "", object{"description": "a step"}), read: readTool("view", "path"), write: writeTool("create", "path", "file_text"),
		hidesCrash: true,
	}
}

func qwenCode() client {
	return client{
		name: "qwen-code",
		argv: []string{"node", installed("@qwen-code/qwen-code/cli-entry.js"), "-p", "go", "--approval-mode", "yolo"},
		env:  []string{"OPENAI_API_KEY=dummy", "OPENAI_BASE_URL=" + modelURL + "/v1", "OPENAI_MODEL=m"},
		files: map[string]string{".qwen/settings.json": `{
  "security": {"auth": {"selectedType": "openai"}},
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "memory": {"enableManagedAutoMemory": false}
}
`},
		shell: shellTool("run_shell_command", "", nil), read: readTool("read_file", "file_path"), write: writeTool("write_file", "file_path", "content"),
	}
}

func kilo() client {
	c := openCode()
	c.name, c.argv[0], c.mcp = "kilo", installed("@kilocode/cli-linux-ARCH/bin/kilo"), nil
	c.env = []string{
		"KILO_DISABLE_AUTOUPDATE=1", "KILO_DISABLE_MODELS_FETCH=1", "KILO_DISABLE_DEFAULT_PLUGINS=1", "KILO_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
	}
	c.argv = append(c.argv, "--auto")
	c.files = map[string]string{".config/kilo/kilo.json": c.files[".config/opencode/opencode.json"]}
	return c
}

func droid() client {
	return client{
		name: "droid",
		argv: []string{installed("@factory/cli-linux-ARCH/bin/droid"), "exec", "-m", "custom:m-0", "--auto", "high", "go"},
		env:  []string{"FACTORY_API_KEY=dummy", "FACTORY_API_BASE_URL=" + modelURL, "FACTORY_DROID_AUTO_UPDATE_ENABLED=false"},
		files: map[string]string{".factory/settings.json": `{"cloudSessionSync": false, "customModels": [
  {"model": "m", "displayName": "m", "baseUrl": "` + modelURL + `/v1", "apiKey": "dummy", "provider": "generic-chat-completion-api"}]}`},
		shell: shellTool("Execute", "", object{"summary": "a step", "riskLevel": "low", "riskLevelReason": "a test"}),
		read:  readTool("Read", "file_path"), write: writeTool("Create", "file_path", "content"),
	}
}

func cline() client {
	program := installed("@cline/cli-linux-ARCH/bin/cline")
	return client{
		name: "cline", argv: []string{program, "go on"},
		setup: []string{program, "auth", "-p", "openai-compatible", "-k", "dummy", "-m", "m", "-b", modelURL + "/v1"},
		env:   []string{"CLINE_SESSION_BACKEND_MODE=local", "CLINE_NO_AUTO_UPDATE=1", "CLINE_TELEMETRY_DISABLED=1"},
		shell: func(command, _ string) call {
			return call{tool: "run_commands", args: object{"commands": []string{command}}}
		},
		read: func(path string) call {
			return call{tool: "read_files", args: object{"files": []object{{"path": path}}}}
		},
		write: writeTool("editor", "path", "new_text"), endsAtRefusal: true,
	}
}
