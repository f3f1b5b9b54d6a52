package guardexec

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// judge sets the plan's decision: the strictest of its views'.
func (g *Guard) judge(ctx context.Context, p *plan) error {
	input, decision, err := g.judgeUnder(ctx, p, p.views[0])
	if err != nil {
		return err
	}
	for _, view := range p.views[1:] {
		otherInput, other, err := g.judgeUnder(ctx, p, view)
		if err != nil {
			return err
		}
		decision = tighten(decision, other, len(otherInput.Facts.Commands) == len(input.Facts.Commands))
	}
	p.input, p.decision = input, decision
	return nil
}

func (g *Guard) judgeUnder(ctx context.Context, p *plan, v view) (policy.Input, Decision, error) {
	options, err := g.parseOptions(p, v)
	if err != nil {
		return policy.Input{}, Decision{}, err
	}
	input := policy.Input{Waived: v.waived()}
	if len(p.request.Argv) > 0 {
		input.Facts, err = parse.Argv(ctx, p.request.Argv, options)
	} else {
		input.Facts, err = parse.Text(ctx, p.request.Command, options)
	}
	if err != nil {
		return policy.Input{}, Decision{}, err
	}
	input.Request = p.describe(v, input.Facts.Dir)
	p.describeNode(&input.Request)
	rules, err := g.policies.load(v)
	if err != nil {
		return policy.Input{}, Decision{}, err
	}
	decision, err := p.evaluateOnSite(ctx, rules, v, &input)
	return input, decision, err
}

func (g *Guard) parseOptions(p *plan, v view) (parse.Options, error) {
	specs, err := g.specs.load(v.config)
	options := parse.Options{
		Dir:       p.dir,
		Home:      v.config.Dirs.Home,
		Workspace: v.workspace.Dirs,
		Guard:     v.guardFiles(),
		Env:       p.env,
		Opaque:    p.request.SecretRefs,
		Specs:     specs,
		// guardexec itself runs text with bash; a caller may use the user's shell.
		MayBeZsh: !p.enforced,
	}
	if p.request.Stdin != "" {
		options.Stdin = &p.request.Stdin
	}
	p.site.adjust(&options)
	p.lookAtNode(&options)
	return options, err
}

// guardFiles lists what a command must not tamper with.
func (v view) guardFiles() []string {
	files := append(v.config.Dirs.Own(), secretconf.Files(v.config)...)
	files = slices.Concat(files, v.keyFiles(), v.config.Linked(v.project))
	if v.project != "" {
		files = append(files, config.ProjectDir(v.project))
	}
	if binary := machine().binary; binary != "" {
		files = append(files, binary)
	}
	return files
}

// describe is the request as Rego sees it.
func (p *plan) describe(v view, dir parse.Path) policy.Request {
	return policy.Request{
		Command:        p.request.text(),
		Cwd:            dir,
		Workspace:      v.workspace.Root,
		Home:           v.config.Dirs.Home,
		Env:            p.request.Env,
		HasStdin:       p.request.Stdin != "",
		SecretRefs:     append([]string{}, p.request.SecretRefs...),
		SecretPrograms: secretconf.Programs(v.config, p.request.SecretRefs),
		Pty:            p.request.Pty,
		Background:     p.request.Background,
		Target:         p.site.target,
		Node:           p.request.Node,
		Elevated:       p.request.Elevated,
		Parents:        []string{},
		Agent:          p.request.Agent,
		Session:        p.request.Session,
		User:           machine().user,
		Host:           machine().host,
		Time:           time.Now().UTC().Format(time.RFC3339),
		Profile:        v.config.Profile,
		Ask:            v.config.Ask,
	}
}

// text is the command as a person would type it.
func (r Request) text() string {
	return cmp.Or(r.Command, shellquote.Join(r.Argv))
}

// tighten adds another view's objections to a decision. A grant is made from
// the first view's facts, so it cannot cover them unless the commands line up.
func tighten(decision, other Decision, sameCommands bool) Decision {
	if other.Verdict != policy.Allow && decision.Verdict != policy.Deny {
		decision.Verdict = other.Verdict
	}
	for _, finding := range other.Findings {
		if !sameCommands {
			finding.Command, finding.Grantable = -1, false
		}
		known := slices.ContainsFunc(decision.Findings, func(f policy.Finding) bool {
			return f.Verdict == finding.Verdict && f.Rule == finding.Rule && f.Span == finding.Span && f.Text == finding.Text &&
				f.Quorum >= finding.Quorum && slices.Equal(f.Approvers, finding.Approvers) &&
				(finding.Grantable || !f.Grantable) && (finding.SelfApproval || !f.SelfApproval) && (f.NoDelegates || !finding.NoDelegates)
		})
		if !known {
			decision.Findings = append(decision.Findings, finding)
		}
	}
	// "deny" sorts after "ask", and denials come first.
	slices.SortStableFunc(decision.Findings, func(a, b policy.Finding) int {
		return strings.Compare(string(b.Verdict), string(a.Verdict))
	})
	return decision
}

// whereabouts is who and where this process is. A part that cannot be found is empty.
type whereabouts struct{ user, host, binary string }

var machine = sync.OnceValue(func() whereabouts {
	who := whereabouts{user: environ.Account()}
	who.host, _ = os.Hostname()
	who.binary, _ = os.Executable()
	return who
})
