// Package hosts describes the coding agents that guardexec can stand in front of.
//
// Each host is one file, and one name in [All]. The file says where the host's
// settings are, what it sends to a hook and which answers it honours, how the hook
// and the MCP server are installed, and what makes the host skip the hook. The
// other files hold the formats that hosts share. Nothing elsewhere asks which
// host it deals with.
package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// All returns every host.
func All() []Host { return slices.Clone(all()) }

func all() []Host {
	made.Do(func() {
		made.hosts = []Host{
			claudeCode(), codex(), geminiCLI(), openCode(), openClaw(), pi(), hermes(), copilotCLI(), qwenCode(), kilo(), droid(), cline(), cursor(),
		}
	})
	return made.hosts
}

var made struct {
	sync.Once
	hosts []Host
}

// Host is a coding agent. A function that is marked optional may be nil.
type Host struct {
	Name, Title string
	// Program is the host's executable.
	Program string
	// Files returns the host's settings in a scope.
	Files func(Scope, Machine) Files
	Protocol
	Hook HookFormat
	// Server is zero if no scope has Files.MCP.
	Server ServerFormat
	// Borrows is set if the host also runs another's hooks.
	Borrows *Borrowing
	// Obstacles, which is optional, names what keeps the host from calling an installed hook.
	Obstacles func(Site, Hook) []Obstacle
	// Steps, which is optional, says what is left to the user after an installation.
	Steps func(site Site, withServer bool) []string
	// Guidance, which is optional, names the files of a project that the host reads in place of AGENTS.md.
	Guidance func(project string) []string
	// ExtraDirs, which is optional, returns the directories that the user has given the host besides
	// the project: in their own settings, never a project's, or in args, the host's command line.
	ExtraDirs func(machine Machine, args []string) []string
}

// Borrowing is a host's habit of running another's hooks.
type Borrowing struct {
	From string
	// Sent tells its payloads from the other's.
	Sent func(payload Object) bool
	// Scopes are those whose hooks it runs whenever it runs the other's.
	Scopes []Scope
}

// Protocol is how a host and its hook talk.
type Protocol struct {
	// Before is the event that precedes a tool call, and After lists those that report its outcome.
	Before string
	After  []string
	// Tools are those whose arguments have a known meaning. The main shell comes first.
	Tools Tools
	// Timeout is how long the host waits for a hook that sets no timeout.
	// MaxTimeout, if set, is the longest that it can be made to wait.
	Timeout, MaxTimeout time.Duration
	// ProjectVariable, if set, names the project in a hook's environment.
	// Other hosts start their hooks in the project.
	ProjectVariable string
	// KeepsDir is set if a cd outlasts its command, so that a call cannot choose where it starts.
	KeepsDir bool

	// Read takes a call out of a payload.
	Read func(Object) (Call, error)
	// Sample returns the least that the host sends before a call.
	Sample func(Call) any
	// MCP returns the names of a call's MCP server and tool. The tool's is empty for any other call.
	MCP func(Call) (server, tool string)
	// Outcome reads what the host says of a command's end, if After has an event.
	Outcome func(Call) Outcome
	// Tell, which is optional, answers such an event with a note for the model.
	Tell func(call Call, note string) Reply

	// Deny blocks a call, and Effect reads a reply as the host would.
	Deny   func(reason string) Reply
	Effect func(Reply) (Effect, string)
	// Pass is the reply that leaves a call to the host's own rules.
	Pass Reply
	// Fail, which is optional, blocks a call with this text where exit status 2 does not serve.
	Fail func(text string) Reply
	// Allow, which is optional, skips the host's own prompt.
	Allow func(Call) Reply
	// Ask, which is optional, has the host prompt. It is used only for a call of which AskHolds.
	Ask      func(reason string) Reply
	AskHolds func(Call) bool
}

// Names returns the name of every host.
func Names() []string {
	var names []string
	for _, host := range all() {
		names = append(names, host.Name)
	}
	return names
}

// Find returns the host with this name.
func Find(name string) (Host, error) {
	for _, host := range all() {
		if host.Name == name {
			return host, nil
		}
	}
	return Host{}, fmt.Errorf("unknown host %q; it must be one of: %s", name, strings.Join(Names(), ", "))
}

// Sender returns the host that has sent a payload to this one's hook.
func (h Host) Sender(payload Object) Host {
	for _, other := range all() {
		if other.Borrows != nil && other.Borrows.From == h.Name && other.Borrows.Sent(payload) {
			return other
		}
	}
	return h
}

// Patience returns how long the host waits for a hook whose timeout is set to this, or is not set.
func (h Host) Patience(timeout time.Duration) time.Duration {
	timeout = cmp.Or(timeout, h.Timeout)
	return min(timeout, cmp.Or(h.MaxTimeout, timeout))
}

// Final puts silence and failures in the way that the host understands.
func (h Host) Final(reply Reply) Reply {
	switch {
	case reply == Reply{}:
		return h.Pass
	case reply.Status == statusBlock && h.Fail != nil:
		final := h.Fail(strings.TrimSpace(reply.Stderr))
		final.Stderr = reply.Stderr
		return final
	}
	return reply
}
