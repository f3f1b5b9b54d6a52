package guardexec

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/policy"
)

// plan is a request made concrete. Each stage reads it and adds its part.
type plan struct {
	id string
	// request has the operator's agent and session, and only explicit env entries.
	request Request
	// forwarded names the entries that were left out of it for being inherited.
	forwarded []string
	// enforced is set when guardexec itself runs the command.
	enforced bool
	// prepared, if set, is called before the request is parsed.
	prepared func()

	// Set by prepare.
	config    *config.Config
	workspace workspace.Workspace
	// views lists the settings that must all allow the request, the operator's first.
	views []view
	dir   string
	// env is the command's environment, without secrets.
	env environ.List
	// withheld names the inherited variables that env lacks.
	withheld []string
	warnings []string
	site     venue
	// caught is set if the plan is for an exec that the gate has stopped.
	caught *caughtExec

	// Set by judge.
	input    policy.Input
	decision Decision

	// grants, set by approve, holds the ids of the grants that let it run.
	grants []string
	// stdinIsPipe is set when the command would inherit input that an approver cannot see.
	stdinIsPipe bool
	// atKeyboard is set when it would read what a person types.
	atKeyboard bool
	// masked is set when its output will be captured and masked.
	masked bool
	// unseen is set when neither a person nor send could work a full-screen program.
	unseen bool
}

// view is one set of rules and boundaries that a request is judged under.
type view struct {
	config    *config.Config
	workspace workspace.Workspace
	// project is the directory whose project layer applies.
	project string
}

func (g *Guard) newPlan(request Request, enforced bool) *plan {
	request.Agent = cmp.Or(g.operator.Agent, request.Agent)
	request.Session = cmp.Or(g.operator.Session, request.Session)
	request.SecretRefs = withoutRepeats(request.SecretRefs)
	p := &plan{id: newRequestID(), request: request, enforced: enforced}
	p.request.Env, p.forwarded = explicitEnv(request, g.env)
	return p
}

func newRequestID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	return hex.EncodeToString(id[:])
}

func withoutRepeats(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// prepare resolves everything about a request that needs no parsing.
func (g *Guard) prepare(p *plan) error {
	for _, operator := range slices.Concat([]operator{g.operator}, g.overruled) {
		view, err := operator.view()
		if err != nil {
			return err
		}
		p.views = append(p.views, view)
	}
	p.config, p.workspace = p.views[0].config, p.views[0].workspace
	p.warnings = slices.Clone(p.config.Ignored)
	if err := p.request.validate(); err != nil {
		return err
	}
	if err := p.checkSecretNames(); err != nil {
		return err
	}
	if err := p.chooseTarget(); err != nil {
		return err
	}
	if p.onNode() {
		return p.prepareForNode()
	}
	if err := g.narrowWorkspace(p); err != nil {
		return err
	}
	if err := g.resolveDir(p); err != nil {
		return err
	}
	g.buildEnv(p)
	return g.chooseSite(p)
}

func (o operator) view() (view, error) {
	settings, err := bundle.LoadConfig(context.Background(), o.Dirs) // it sets its own deadlines
	if err != nil {
		return view{}, err
	}
	for _, dir := range o.Extra {
		settings.Workspace.Extra = append(settings.Workspace.Extra, config.Path(dir))
	}
	found, err := workspace.Find(o.Workspace, o.Dir, o.Dirs.Home, config.Strings(settings.Workspace.Extra))
	if err != nil {
		return view{}, err
	}
	return view{config: settings, workspace: found, project: found.Root}, config.CheckProject(found.Root, o.Dirs)
}

// narrowWorkspace adds the request's workspace as a further view. It cannot
// replace the operator's: what it leaves out might fall in a laxer zone, such
// as temp, and .git would look like an ordinary directory from inside.
func (g *Guard) narrowWorkspace(p *plan) error {
	if p.request.Workspace == "" {
		return nil
	}
	narrow, err := workspace.Find(p.request.Workspace, cmp.Or(p.workspace.Root, g.dir), p.config.Dirs.Home, nil)
	if err != nil || narrow.Root == p.workspace.Root {
		return err
	}
	if p.workspace.Root != "" && !p.workspace.Contains(narrow.Root) {
		return fmt.Errorf("the request's workspace %s is outside the operator's, %s; a request can only narrow it",
			p.request.Workspace, p.workspace.Root)
	}
	p.views = append(p.views, view{config: p.config, workspace: narrow, project: narrow.Root})
	p.workspace = narrow
	return nil
}

// resolveDir leaves it to the policy to deny a directory outside the workspace.
func (g *Guard) resolveDir(p *plan) (err error) {
	if p.request.Cwd == "" && (p.workspace.Contains(g.dir) || len(g.overruled) > 0) {
		p.dir = g.dir
		return nil
	}
	p.dir, err = workspace.RealDir("working directory", cmp.Or(p.workspace.Root, g.dir), p.request.Cwd)
	return err
}

// result starts the result of a plan that has been judged.
func (p *plan) result(status Status) Result {
	result := newResult(p.id, status)
	result.Decision = &p.decision
	result.Warnings = p.allWarnings()
	return result
}

// failure is the result of one of guardexec's own errors.
func (p *plan) failure(err error) (Result, error) {
	result := ErrorResult(err)
	result.ID = p.id
	if p.decision.Verdict != "" {
		result.Decision = &p.decision
	}
	return result, err
}

func (p *plan) allWarnings() []string {
	warnings := append([]string{}, p.warnings...)
	if hint := p.fullScreenHint(); hint != "" {
		warnings = append(warnings, hint)
	}
	for _, finding := range p.decision.Warnings {
		warning := finding.Reason
		if finding.Hint != "" {
			warning = strings.TrimSuffix(warning, ".") + ". " + finding.Hint
		}
		warnings = append(warnings, fmt.Sprintf("%s [%s]", warning, finding.Rule))
	}
	return warnings
}
