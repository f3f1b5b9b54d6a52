package console

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

const maxTrialItems = 100

type trial struct {
	Command string `json:"command"`
	// Dir is where the agent is taken to have been launched.
	Dir      string `json:"dir"`
	Agent    string `json:"agent"`
	Enforced bool   `json:"enforced"`
}

type trialResult struct {
	Verdict policy.Verdict `json:"verdict"`
	Policy  string         `json:"policy"`
	Command []card.Segment `json:"command"`
	// Dir, Workspace and Agent are those that it was judged for.
	Dir       string `json:"dir"`
	Workspace string `json:"workspace"`
	Agent     string `json:"agent"`

	Findings      []trialFinding `json:"findings"`
	Warnings      []trialFinding `json:"warnings"`
	Waived        []trialFinding `json:"waived"`
	Shadow        []trialFinding `json:"shadow"`
	ShadowVerdict policy.Verdict `json:"shadowVerdict"`
	// Granted holds the ids of the grants that would answer the asks.
	Granted    []string `json:"granted"`
	Notes      []string `json:"notes"`
	Understood string   `json:"understood"`
	// Input is the JSON text of the facts and the request.
	Input string `json:"input"`
}

type trialFinding struct {
	Verdict policy.Verdict `json:"verdict"`
	Rule    string         `json:"rule"`
	Reason  string         `json:"reason"`
	Hint    string         `json:"hint"`
	Source  string         `json:"source"`
}

// playground keeps the guard of the last directory, which has its policy compiled.
type playground struct {
	console *Console
	mutex   sync.Mutex
	dir     string
	guard   *guardexec.Guard
}

func (c *Console) playgroundRoutes(mux *http.ServeMux) {
	mux.Handle("POST /api/playground", answer((&playground{console: c}).judge))
}

// guardIn returns a guard as if launched in dir, so that its workspace and project policy apply.
func (p *playground) guardIn(dir string) (*guardexec.Guard, error) {
	if dir == "" {
		return p.console.Guard, nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.dir == dir {
		return p.guard, nil
	}
	dirs := p.console.Approver.Config().Dirs
	options := guardexec.Options{Dir: dir, SystemDir: dirs.System, ConfigDir: dirs.User, StateDir: dirs.State}
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		options.Dir = filepath.Join(dirs.Home, dir[1:])
	}
	guard, err := guardexec.New(options)
	if err == nil {
		p.dir, p.guard = dir, guard
	}
	return guard, err
}

// judge runs nothing and records nothing.
func (p *playground) judge(r *http.Request) (trialResult, error) {
	asked, err := readBody[trial](r)
	if err != nil {
		return trialResult{}, err
	}
	guard, err := p.guardIn(asked.Dir)
	if err != nil {
		return trialResult{}, err
	}
	judged, err := guard.Explain(r.Context(), guardexec.Request{Command: asked.Command, Agent: asked.Agent}, guardexec.CheckOptions{Enforced: asked.Enforced})
	if err != nil {
		return trialResult{}, err
	}
	decision, request := judged.Decision, judged.Input.Request
	var risky []parse.Span
	for _, finding := range decision.Findings {
		risky = append(risky, finding.Span)
	}
	var waived []policy.Finding
	for _, waiver := range decision.Waived {
		waived = append(waived, policy.Finding{Verdict: "waived", Rule: waiver.Rule, Reason: waiver.Reason, Layer: waiver.Layer, Source: waiver.Source})
	}
	result := trialResult{
		Verdict: decision.Verdict, Policy: decision.Policy, Command: card.Segments(asked.Command, risky),
		Dir: safetext.Line(request.Cwd.Path), Workspace: safetext.Line(request.Workspace), Agent: safetext.Line(request.Agent),
		Findings: trialFindings(decision.Findings), Warnings: trialFindings(decision.Warnings), Waived: trialFindings(waived),
		Shadow: trialFindings(decision.Shadow), ShadowVerdict: decision.ShadowVerdict,
		Granted: append([]string{}, decision.Granted...), Notes: []string{}, Understood: explain.Understood(judged.Input, decision),
	}
	for _, note := range judged.Notes {
		result.Notes = append(result.Notes, safetext.Line(note))
	}
	facts := &judged.Input.Facts
	facts.Commands = facts.Commands[:min(len(facts.Commands), maxTrialItems)]
	input, err := json.MarshalIndent(judged.Input, "", "  ")
	result.Input = safetext.Block(string(input), "")
	return result, err
}

// trialFindings leaves out repeats, as from one rule that objects to several commands, lest they crowd out another rule.
func trialFindings(findings []policy.Finding) []trialFinding {
	shown := []trialFinding{}
	for _, f := range findings {
		next := trialFinding{
			Verdict: f.Verdict, Rule: safetext.Line(f.Rule), Reason: safetext.Line(f.Reason), Hint: safetext.Line(f.Hint),
			Source: safetext.Line(strings.TrimSpace(f.Layer + " " + f.Source)),
		}
		if len(shown) < maxTrialItems && !slices.Contains(shown, next) {
			shown = append(shown, next)
		}
	}
	return shown
}
