package main

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// mask keeps credentials out of Slack. It remembers those that it has met, since
// other texts quote them without the flag or header that gave them away.
type mask struct{ masker *tokenmask.Masker }

func newMask(command string) mask { return mask{tokenmask.New(command)} }

// hide reads text as shell and as prose, since it may be either.
func (m mask) hide(text string) string { return tokenmask.Value(m.masker.Part(text)) }

// request returns a copy with the tokens masked in all that has lines or decides
// what runs. If any of the latter is masked, here or by the requester, obstacle says so.
func (m mask) request(original *broker.Request) (masked *broker.Request, obstacle string) {
	request := *original
	note := func(what string) {
		if obstacle == "" {
			obstacle = what
		}
	}
	hideIn := func(what string, text *string) {
		if *text = m.hide(*text); strings.Contains(*text, tokenmask.Mask) {
			note("what looks like a credential is masked in " + what)
		}
	}
	request.Command = m.masker.Command()
	hideIn("the command", &request.Command)
	hideIn("the directory", &request.Cwd)
	request.Env, request.Files = slices.Clone(request.Env), slices.Clone(request.Files)
	for i := range request.Env {
		variable := &request.Env[i]
		variable.Value.Text = m.masker.Variable(variable.Name, variable.Value.Text)
		if hideIn("a variable", &variable.Value.Text); variable.Value.Note != "" {
			note("a variable is not shown whole")
		}
	}
	if request.Stdin != nil {
		request.Stdin = new(*request.Stdin)
		if m.masker.SecretInput() && request.Stdin.Text != "" {
			request.Stdin.Text = tokenmask.Mask
		}
		hideIn("its input", &request.Stdin.Text)
	}
	for i := range request.Files {
		hideIn("a script", &request.Files[i].Content.Text)
	}
	request.Description = m.hide(request.Description)
	if request.Command != original.Command {
		request.Findings = slices.Clone(request.Findings)
		for i := range request.Findings {
			request.Findings[i].Start, request.Findings[i].End = 0, 0 // the offsets no longer hold
		}
	}
	return &request, obstacle
}
