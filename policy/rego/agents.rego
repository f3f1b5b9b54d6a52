# What coding agents load and run by themselves.
package guardexec.agents

# The directories of agents, in a project or a home. Each name may also follow `.config/`.
names := [
	"agent", "agents", "aider", "amazonq", "amp", "augment", "claude", "claude-plugin", "cline", "clinerules", "codeium",
	"codeium/windsurf", "codex", "continue", "copilot", "crush", "cursor", "factory", "gemini", "goose", "hermes", "junie",
	"kilo", "kilocode", "kiro", "openclaw", "opencode", "openhands", "pi", "pi/agent", "qwen", "roo", "trae", "windsurf",
]

# Folders in them that hold code, or text that can name commands, hooks and permissions.
# Notes, plans, transcripts and worktrees are not among them.
folders := [
	"agents?", "bin", "cli-agents", "commands?", "droids", "extensions?", "hooks?", "mcp", "mcpservers", "microagents",
	"modes?", "node_modules", "output-styles", "plugins?", "policies", "prompts", "recipes", "scripts", "session-env",
	"shell[-_]snapshots", "skills?", "tools?", "workflows",
]

# Files in them: settings, variables and scripts.
files := [
	`(settings|config|hooks|mcp|cli|managed|requirements|trust|permissions|sandbox|environment|launch|worktrees)[^/]*`,
	`(package|plugin|marketplace|openclaw|kilo|crush|shell-hooks-allowlist|exec-approvals)\.jsonc?`,
	`\.?env(\.[^/]*)?`, `[^/]*\.(env|sh|bash|zsh|py|[cm]?[jt]s)`, `rules/.*\.rules`, `rules`, `[^/]*[*?[].*`,
]

# The same, outside those directories.
elsewhere := [
	`\.(claude|mcp|crush)\.json`, `(opencode|kilo)\.jsonc?`, `crush\.json`, `\.(roo|kilocode)modes`, `\.aider\.conf\.ya?ml`,
	`\.github/(agents|chatmodes|copilot|hooks|prompts|skills)(/.*)?`,
]

any_of(patterns) := sprintf("(%s)", [concat("|", patterns)])

directory_pattern := sprintf(`/\.(config/)?%s`, [any_of(names)])

# Moving or replacing such a directory changes all that is in it.
directory(path) if regex.match(sprintf("%s$", [directory_pattern]), lower(path.path))

# Patterns are matched in lower case, since macOS ignores case in file names.
loaded(path) if {
	# In .pi, "agent" is the directory of settings and no folder of subagents.
	name := replace(lower(path.path), "/.pi/agent/", "/.pi/")
	regex.match(sprintf("%s/%s(/|$)", [directory_pattern, any_of(folders)]), name)
}

loaded(path) if regex.match(sprintf("%s/%s$", [directory_pattern, any_of(files)]), lower(path.path))

loaded(path) if regex.match(sprintf("/%s$", [any_of(elsewhere)]), lower(path.path))

# Agents hand the variables of a project's .env to their hooks and commands.
# These load code, or move the agent's settings or guardexec's.
steering_variables := [
	"BASH_ENV", "ZDOTDIR", "NODE_OPTIONS", "BUN_OPTIONS", "LD_PRELOAD", "LD_AUDIT", "DYLD_[A-Z_]+", "XDG_(CONFIG|STATE)_HOME",
	"CLAUDE_(CONFIG_DIR|ENV_FILE|CODE_SHELL[A-Z_]*)", "CODEX_HOME", "GEMINI_(CLI|SANDBOX|SYSTEM)[A-Z_]*", "GUARDEXEC[A-Z_]*",
	"(HERMES|QWEN)_HOME", "OPENCODE_(CONFIG|PERMISSION)[A-Z_]*",
]

steered_by(path, text) if {
	endswith(lower(path.path), "/.env")
	regex.match(sprintf(`(\b|\\n)%s=`, [any_of(steering_variables)]), text)
}
