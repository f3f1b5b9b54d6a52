package console

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

func (c *Console) playgroundRoutes(mux *http.ServeMux) {
	mux.Handle("POST /api/playground", answer(c.playground))
}

type trial struct {
	Command  string `json:"command"`
	Enforced bool   `json:"enforced"`
}

type trialResult struct {
	Verdict    policy.Verdict `json:"verdict"`
	Policy     string         `json:"policy"`
	Command    []card.Segment `json:"command"`
	Findings   []trialFinding `json:"findings"`
	Understood string         `json:"understood"`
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

// playground judges a command. Nothing runs and nothing is recorded.
func (c *Console) playground(r *http.Request) (trialResult, error) {
	const maxShown = 100
	asked, err := readBody[trial](r)
	if err != nil {
		return trialResult{}, err
	}
	judged, err := c.Guard.Explain(r.Context(), guardexec.Request{Command: asked.Command}, guardexec.CheckOptions{Enforced: asked.Enforced})
	if err != nil {
		return trialResult{}, err
	}
	decision := judged.Decision
	result := trialResult{
		Verdict: decision.Verdict, Policy: decision.Policy, Findings: []trialFinding{},
		Understood: explain.Understood(judged.Input, decision),
	}
	var risky []parse.Span
	for _, finding := range decision.Findings {
		risky = append(risky, finding.Span)
	}
	result.Command = card.Segments(asked.Command, risky)
	findings := slices.Concat(decision.Findings, decision.Warnings)
	for _, f := range findings[:min(len(findings), maxShown)] {
		result.Findings = append(result.Findings, trialFinding{
			Verdict: f.Verdict, Rule: safetext.Line(f.Rule), Reason: safetext.Line(f.Reason), Hint: safetext.Line(f.Hint),
			Source: safetext.Line(strings.TrimSpace(f.Layer + " " + f.Source)),
		})
	}
	facts := &judged.Input.Facts
	facts.Commands = facts.Commands[:min(len(facts.Commands), maxShown)]
	input, err := json.MarshalIndent(judged.Input, "", "  ")
	result.Input = safetext.Block(string(input), "")
	return result, err
}
