package grant

import (
	"encoding/json"
	"testing"

	"github.com/guardexec/guardexec/broker"
)

func TestAClueRulesOutOnlyOtherGrants(t *testing.T) {
	t.Parallel()
	for _, arg := range []string{"main", "", "a<b>&c", "naïve\u2028x", "tab\there\n", `say "it" \now`, "\xffraw"} {
		scope := broker.Scope{Commands: []broker.ScopedCommand{{Program: "git", Args: []string{"push", arg}}}}
		file, err := json.Marshal(broker.Vote{Scope: encode(scope)})
		if err != nil {
			t.Fatal(err)
		}
		own, other := clueOf("git", "push", arg), clueOf("git", "pull", arg)
		if ruledOut(file, []clue{other, own}) || ruledOut(file, nil) || !ruledOut(file, []clue{other}) {
			t.Errorf("%q in %s", arg, file)
		}
	}
}
