package workbench

import (
	"testing"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
)

func TestTheOwnerIsOnePersonAndAFormerApproverNone(t *testing.T) {
	t.Parallel()
	people, err := config.People("people", "[[approvers]]\nname = 'alice'\n[[approvers]]\nname = 'bob'\nremoved = 2026-03-04T17:00:00Z\n")
	if err != nil {
		t.Fatal(err)
	}
	for fields, answerable := range map[string]bool{
		`"approvers": ["owner"]`:                       true,
		`"approvers": ["owner", "alice"], "quorum": 2`: true,
		`"approvers": ["owner"], "quorum": 2`:          false,
		`"approvers": ["bob"]`:                         false,
	} {
		rule := "package guardexec.request\n\nask contains {\"rule\": \"team.rule\", \"reason\": \"matters\", " + fields + "}\n"
		if problems := Unanswerable(rules.Layer{Files: map[string]string{"team.rego": rule}}, people); (len(problems) == 0) != answerable {
			t.Errorf("%s: got %v", fields, problems)
		}
	}
}
