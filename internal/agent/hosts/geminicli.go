package hosts

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/files/realpath"
)

// GeminiCLI is the name of Google's agent.
const GeminiCLI = "gemini-cli"

// Gemini CLI prompts whatever a hook allows, and hangs if it is told to ask when headless.
func geminiCLI() Host {
	return Host{
		Name: GeminiCLI, Title: "Gemini CLI", Program: "gemini", Files: geminiFiles,
		Protocol: Protocol{
			Before: "BeforeTool", After: []string{"AfterTool"},
			Tools: Tools{
				{Name: "run_shell_command", Kind: Shell, Subject: "command", Dir: "dir_path"},
				{Name: "read_file", Kind: Read, Subject: "file_path", Also: []string{"absolute_path"}},
				{Name: "read_many_files", Kind: Read, Subject: "include", Also: []string{"paths"}, Wildcards: true},
				{Name: "grep_search", Kind: Search, Subject: "dir_path", Pattern: "pattern", Glob: "include_pattern"},
				{Name: "search_file_content", Kind: Search, Subject: "dir_path", Pattern: "pattern", Glob: "include"},
				{Name: "web_fetch", Kind: Fetch, Subject: "url", Prose: "prompt"},
				{Name: "write_file", Kind: Write, Subject: "file_path"},
				{Name: "replace", Kind: Write, Subject: "file_path"},
			},
			Timeout: time.Minute, ProjectVariable: "GEMINI_PROJECT_DIR", MCP: geminiMCP,
			Read: readFlat, Sample: sampleFlat, Outcome: geminiOutcome,
			Deny:   func(reason string) Reply { return answer(plainDecision{"deny", signed(reason)}) },
			Effect: effectOf[plainDecision],
		},
		Hook:      hookList{unit: time.Millisecond, name: ownName, comments: true},
		Server:    ServerFormat{Entries: geminiServer, Read: readJSONServer},
		Obstacles: geminiObstacles, ExtraDirs: geminiExtraDirs,
		Steps: func(Site, bool) []string {
			return []string{"Trust each folder that you use Gemini CLI in. In any other it calls no hook, and only its own prompt stands before a command."}
		},
		Guidance: func(string) []string { return []string{"GEMINI.md"} },
	}
}

func geminiFiles(scope Scope, m Machine) Files {
	places := dirs{m.variable("GEMINI_CLI_HOME", m.Home) + "/.gemini", ".gemini", "/etc/gemini-cli", "/Library/Application Support/GeminiCli"}
	return places.files(scope, m, func(dir string) Files {
		files := Files{Hooks: dir + "/settings.json", MCP: dir + "/settings.json"}
		if scope == User {
			files.Switches = []string{m.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH", dir+"/trustedFolders.json")}
		}
		return files
	})
}

func geminiMCP(c Call) (server, tool string) {
	if context := Optional[Object](c.payload, "mcp_context"); context != nil {
		return Optional[string](context, "server_name"), Optional[string](context, "tool_name")
	}
	return mcpNamed("mcp_", "_")(c)
}

func geminiOutcome(c Call) Outcome {
	outcome := flatOutcome(c)
	outcome.ExitCode = geminiExitCode(Optional[string](Optional[Object](c.payload, "tool_response"), "llmContent"))
	return outcome
}

// geminiExitCode reads the lines that Gemini CLI adds after a command's output.
// It leaves out a code of 0, so output that ends in such a line passes for one.
func geminiExitCode(content string) *int {
	end := strings.LastIndex(content, "\nProcess Group PGID: ")
	if end < 0 {
		return nil
	}
	for _, line := range slices.Backward(strings.Split(content[:end], "\n")) {
		switch {
		case strings.HasPrefix(line, "Background PIDs: "):
		case strings.HasPrefix(line, "Signal: "):
			return nil
		default:
			return cmp.Or(numberAfter("Exit Code: ", line), new(0))
		}
	}
	return nil
}

func geminiServer(files Files, argv []string) []Entry {
	return []Entry{jsonServer(files.MCP, "mcpServers", struct {
		program
		Timeout int64 `json:"timeout"`
		Trust   bool  `json:"trust"`
	}{program{argv[0], argv[1:]}, callTimeout.Milliseconds(), true})}
}

type geminiSettings struct {
	HooksConfig struct {
		Enabled  *bool    `json:"enabled"`
		Disabled []string `json:"disabled"`
	} `json:"hooksConfig"`
	Security struct {
		FolderTrust struct {
			Enabled *bool `json:"enabled"`
		} `json:"folderTrust"`
	} `json:"security"`
	Context struct {
		IncludeDirectories []string `json:"includeDirectories"`
	} `json:"context"`
}

func geminiObstacles(site Site, _ Hook) (found []Obstacle) {
	var needsTrust *bool
	for _, scope := range Scopes() {
		path := site.filesIn(scope).Hooks
		set := readSettings[geminiSettings](path)
		if isOff(set.HooksConfig.Enabled) {
			found = append(found, switchedOff("hooksConfig.enabled", path))
		} else if slices.Contains(set.HooksConfig.Disabled, ownName) {
			found = append(found, switchedOff("hooksConfig.disabled", path))
		}
		if scope != Project {
			needsTrust = cmp.Or(set.Security.FolderTrust.Enabled, needsTrust)
		}
	}
	m := site.Machine
	if folder := cmp.Or(m.Project, m.Home); !geminiTrusts(m, folder, !isOff(needsTrust)) {
		found = append(found, sometimes("Gemini CLI calls no hook in an untrusted folder, and %s is one. Trust it when Gemini CLI asks, or with /permissions.", folder))
	}
	return found
}

// geminiTrusts follows Gemini CLI: its variables decide, and else the longest rule that covers the folder.
func geminiTrusts(m Machine, folder string, needsTrust bool) bool {
	switch told := m.Env.Get("GEMINI_CLI_TRUST_WORKSPACE"); {
	case told == "false" || m.Env.Get("GEMINI_RESTRICTED_MODE") == "true":
		return false
	case told == "true" || !needsTrust:
		return true
	}
	rules, longest := readSettings[map[string]string](geminiFiles(User, m).Switches[0]), ""
	for path, level := range rules {
		top := path
		if level == "TRUST_PARENT" {
			top = filepath.Dir(path)
		}
		if below, err := filepath.Rel(realpath.Of(top), realpath.Of(folder)); err == nil && filepath.IsLocal(below) && len(path) > len(longest) {
			longest = path
		}
	}
	return strings.HasPrefix(rules[longest], "TRUST_")
}

func geminiExtraDirs(m Machine, args []string) (extra []string) {
	for _, list := range flagValues(args, "--include-directories", false) {
		extra = append(extra, strings.Split(list, ",")...)
	}
	for _, scope := range []Scope{User, System} {
		extra = append(extra, readSettings[geminiSettings](geminiFiles(scope, m).Hooks).Context.IncludeDirectories...)
	}
	return extra
}
