package gatejudge

import (
	"testing"

	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

func TestAnApprovalDoesNotPassToTheNextHolderOfItsPID(t *testing.T) {
	var coverage Coverage
	approved := proc.ID{PID: 4242, Start: 100}
	coverage.Cover(parse.Facts{Commands: []parse.Command{{Program: "git"}}}, nil, approved)
	for parent, want := range map[proc.ID]int{approved: 1, {PID: 4242, Start: 101}: 0} {
		exec := &Exec{Parents: []gate.Process{{File: "/bin/sh", Argv: []string{"sh"}, IDs: []proc.ID{parent}}}}
		if got := len(coverage.candidates(exec, "git")); got != want {
			t.Errorf("below %v, %d commands are covered, want %d", parent, got, want)
		}
	}
}

func TestAnAnswerDoesNotSettleAnAskWithStricterTerms(t *testing.T) {
	lax := policy.Finding{Verdict: policy.Ask, Rule: "r", SelfApproval: true}
	noDelegates, noSelf := lax, lax
	noDelegates.NoDelegates, noSelf.SelfApproval = true, false
	if answer := (settled{Finding: lax}); !answer.answers(lax) || answer.answers(noDelegates) || answer.answers(noSelf) {
		t.Error("the terms were not compared")
	}
}
