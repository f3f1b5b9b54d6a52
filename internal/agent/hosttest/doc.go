// Package hosttest tests guardexec in front of the real coding agents.
//
// It holds tests only. They run when GUARDEXEC_HOSTS names a folder in which
// npm has installed this directory's package.json; "make test-hosts" does both.
//
// Each host runs headless against a scripted model, with an empty home, a clean environment
// and a dummy key, in a network namespace that has loopback only. Its own prompts and sandbox
// are off, so that only guardexec can refuse. That needs Linux with user namespaces,
// bubblewrap, and micromamba for Node.js 24. CI replays recorded payloads instead.
//
// For each host but Hermes and Cursor, whose support was built from their manuals and Hermes's
// source, the tests check that an allowed command runs, a denied one does not, an asked one
// runs only after approval and only once, a crashed or missing binary blocks, and the file
// tools reach ordinary files but not a git hook or credentials.
//
// For Claude Code, Codex, Gemini CLI and OpenCode they also show that a broken policy blocks,
// the outcome is recorded, the MCP tools work, and project and managed settings take effect.
// In a terminal, they show that Claude Code prompts for an ask in each permission mode.
package hosttest
