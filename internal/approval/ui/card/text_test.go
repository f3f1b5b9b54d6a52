package card

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func TestNoPartOfARequestCanSteerATerminalOrForgeALine(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b[2J\u202e\r\nforged"
	content := broker.Content{Text: hostile, Note: hostile}
	entry := broker.Entry{
		Status: broker.Status{State: broker.Pending, Votes: []broker.Vote{{Version: 1, Decision: hostile}}},
		Request: &broker.Request{
			ID: "3f9a1c2e", Command: "tool" + hostile, Description: hostile, Cwd: hostile, Node: hostile, NoGrant: hostile,
			Requester: broker.Requester{User: hostile, Host: hostile, Agent: hostile, Session: hostile},
			Contexts:  []string{hostile}, Parents: []string{hostile}, Secrets: []string{hostile},
			Env: []broker.Variable{{Name: hostile, Value: content}}, Stdin: &content,
			Files:        []broker.File{{Path: hostile, Role: hostile, Content: content}},
			Findings:     []broker.Finding{{Rule: hostile, Reason: hostile, Text: hostile + "!"}},
			Requirements: []broker.Requirement{{Quorum: 2, Approvers: []string{hostile}}},
		},
	}
	text := Text(entry, broker.Roster{}, TextOptions{Content: true})
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && safetext.Hidden(r) }) || strings.Contains(text, "\nforged") {
		t.Errorf("got %q", text)
	}
	for _, want := range []string{"UNVERIFIED", "does not count here", "| forged", "(has 0)"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
