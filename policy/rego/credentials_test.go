package rego_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/workbench"
)

// secretFiles is a project and a home with secrets where people keep them. The
// token is put together here so that scanners do not take it for real.
func secretFiles() map[string]string {
	token := "ghp_" + strings.Repeat("Qb7", 12)
	return map[string]string{
		".gitignore":    ".env\ndist/\n/deploy/*.yaml\n.mcp.json\n",
		".env":          "# Local settings\nPORT=3000\nPAY_KEY=made-up-value\nDATABASE_URL=postgres://app:s3cr3t-pw@db/app\n",
		".env.example":  "PAY_KEY=\n",
		"api/.env.prod": "export MAIL_PASSWORD='correct horse'\n",
		".mcp.json":     `{"mcpServers": {"hub": {"command": "hub-mcp", "env": {"HUB_TOKEN": "` + token + `"}}}}`,
		".git/config": "[user]\nname = me\n[remote \"origin\"]\nurl = https://example.test/a.git\n" +
			"[remote \"mirror\"]\nurl = https://bot:" + token + "@example.test/a.git\n[remote \"old\"]\nurl = https://me:hunter22@example.test/a.git\n",
		"deploy/live.yaml":        "replicas: 2\nsigning_secret: 9f8e7d6c5b4a39281706\n",
		"src/app.js":              "const token = process.env.PAY_KEY // TODO\n",
		"src/leaked.js":           "const hub = '" + token + "'\n",
		"src/app.test.js":         "const fake = '" + token + "'\n",
		"docs/setup.md":           "export HUB_TOKEN=ghp_" + strings.Repeat("x", 36) + "\npostgres://user:password@localhost/app\n",
		"dist/app.js":             "built\n",
		"compose.yaml":            "services:\n  web:\n    image: web\n    env_file: .env\n",
		"plain.yaml":              "services:\n  db:\n    image: postgres:${TAG}\n    environment:\n      POSTGRES_PASSWORD: postgres\n",
		"interpolated.yaml":       "services:\n  web:\n    environment:\n      - KEY=${PAY_KEY}\n",
		"scripts/status.sh":       "#!/bin/sh\n[ -n \"$GITHUB_TOKEN\" ] && gh pr list\n",
		"scripts/traced.sh":       "#!/bin/bash -x\nauth=\"Bearer $API_TOKEN\"\n",
		"scripts/careful.sh":      "set -x\nmake\nset +x\n[ -n \"$API_TOKEN\" ]\n",
		"~/.zshrc":                "alias ll='ls -l'\nexport EDITOR=vi\nexport GITHUB_TOKEN=" + token + "\nexport PATH=$HOME/bin:$PATH\n",
		"~/.bashrc":               "alias ll='ls -l'\nexport API_KEY=\"$(pass show api)\"\nexport SSH_KEY=~/.ssh/work\n",
		"~/.profile":              "export ACME_API_KEY=abcdefghijkl\r\n",
		"~/.config/fish/env.fish": "set -gx ACME_TOKEN abcdefghijkl\n",
		"~/.claude/settings.json": "{\n  \"model\": \"big\",\n  \"permissions\": {\"allow\": [\"Bash\"]},\n  \"env\": {\n    \"GITHUB_TOKEN\": \"" + token + "\"\n  }\n}\n",
	}
}

// The table is model-labelled. A line is a rule or "allow", and a command.
func TestCommandsAskWhenTheyWouldGiveASecretAway(t *testing.T) {
	t.Parallel()
	lines, err := os.ReadFile("testdata/secrets.txt")
	if err != nil {
		t.Fatal(err)
	}
	var table bytes.Buffer
	for line := range strings.Lines(string(lines)) {
		want, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		if command == "" || want == "#" {
			table.WriteString("\n")
			continue
		}
		c := workbench.Case{Command: strings.TrimSpace(command), Files: secretFiles()}
		if want, c.Enforced.Masked = strings.CutPrefix(want, "masked:"); want != "allow" {
			c.Want, c.Rule = "ask", want
		}
		if err := json.NewEncoder(&table).Encode(c); err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "secrets.jsonl"), table.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := rules.Read(nil)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := source.Compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	results, err := workbench.RunTables(t.Context(), dir, compiled, nil)
	report(t, results, err)
}
