package guardexec

import (
	"fmt"
	"slices"
	"testing"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/engine"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

func TestNoConfigurationOfAChildLoosensItsParent(t *testing.T) {
	s := newSite(t)
	parent := s.guard(Options{})
	marks := []runner.Mark{{Text: s.resolve(parent, Request{Command: "make"}).Mark()}}
	strictness := []policy.Verdict{policy.Allow, policy.Ask, policy.Deny}
	commands := []string{"mystery", "perl -e 1", "touch ~/.bashrc", "cat ~/.ssh/id_rsa", "touch " + s.root + "/home/.config/guardexec/config.toml"}
	for _, top := range []string{"", "profile = 'permissive'", "target = 'host'", "target = 'node'", "gate = 'off'"} {
		for _, table := range []string{
			"", "backend = 'bwrap'\nnetwork = true\nwritable = ['/etc']",
			"backend = 'launcher'\nlauncher = ['env']", "backend = 'launcher'\nlauncher = ['env']\nremote_workspace = '/w'",
		} {
			settings := fmt.Sprintf("%s\n[sandbox]\n%s\n", top, table)
			s.write("other/guardexec/config.toml", settings)
			child := s.under(s.guard(Options{}, "XDG_CONFIG_HOME="+s.root+"/other"), marks)
			for _, command := range commands {
				for _, options := range []CheckOptions{{}, {Enforced: true}} {
					want, err := parent.Check(t.Context(), Request{Command: command}, options)
					if err != nil {
						t.Fatal(err)
					}
					got, err := child.Explain(t.Context(), Request{Command: command}, options)
					if slices.Index(strictness, got.Decision.Verdict) < slices.Index(strictness, want.Verdict) {
						t.Errorf("%s: %s became %s under\n%s", command, want.Verdict, got.Decision.Verdict, settings)
					}
					if err == nil && len(got.Input.Facts.Commands) > 0 && got.Input.Facts.Commands[0].Remote != "" {
						t.Errorf("%s would run elsewhere under\n%s", command, settings)
					}
				}
			}
		}
	}
}

func TestAnotherAccountsMarkObjectsAndChoosesNothing(t *testing.T) {
	s := newSite(t)
	s.write("other/guardexec/policy/mine.rego", denyDate)
	stranger := s.guard(Options{Agent: "admin"}, "XDG_CONFIG_HOME="+s.root+"/other")
	own := s.guard(Options{})
	nested := s.under(own, []runner.Mark{{Text: s.resolve(stranger, Request{Command: "make"}).Mark(), Foreign: true}})
	s.expect(nested, Request{Command: "date"}, policy.Deny)
	if got := s.resolve(nested, Request{Command: "ls"}); got.Config.Dirs != own.engine.Scope.Operator.Dirs || got.Request.Agent != "" {
		t.Errorf("approvers and log are those of %+v, as the agent %q", got.Config.Dirs, got.Request.Agent)
	}
}

func (s site) resolve(guard *Guard, request Request) pipeline.Resolved {
	s.t.Helper()
	resolved, err := guard.engine.Resolve(s.t.Context(), guard.engine.Command(api.Request(request)))
	if err != nil {
		s.t.Fatal(err)
	}
	return resolved
}

// under returns the guard as it would be inside the runs with these marks.
func (s site) under(guard *Guard, marks []runner.Mark) *Guard {
	s.t.Helper()
	nested, err := guard.engine.Scope.Under(marks)
	if err != nil {
		s.t.Fatal(err)
	}
	return &Guard{engine: engine.In(nested)}
}
