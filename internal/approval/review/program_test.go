package review

import (
	"strings"
	"testing"
	"time"
)

func TestOnlyOneWellFormedAnswerFromAProgramThatSucceedsCounts(t *testing.T) {
	t.Parallel()
	const yes, form = `echo '{"decision": "approve-once", "reason": "fine"}'`, "must print one JSON object"
	for script, want := range map[string]string{
		yes:                             ApproveOnce,
		`printf '\357\273\277'; ` + yes: ApproveOnce,
		`echo '{"reason": "hm", "decision": "leave-to-person"}'`: LeaveToPerson,
		yes + "; echo oops >&2; exit 1":                          "oops",
		yes + "; kill -9 $$":                                     "killed",
		yes + "; yes ' '":                                        "more than 64 KiB",
		yes + "; yes >&2":                                        "more than 64 KiB",
		yes + "; sleep 600 &":                                    "failed",
		yes + "; " + yes:                                         form,
		"true":                                                   form,
		"echo approve-once":                                      form,
		`echo '{"decision": "approve-once"}'`:                    form,
		`echo '{"decision": "approve-once", "reason": " "}'`:                                form,
		`echo '{"decision": "approve-once", "reason": "cut"'`:                               form,
		`echo '{"decision": "deny", "reason": "no"}'`:                                       form,
		`echo '{"decision": "leave-to-person", "reason": "a", "decision": "approve-once"}'`: form,
	} {
		answer, err := Program{[]string{"sh", "-c", script}, time.Minute}.Ask(t.Context(), []byte("{}"))
		if answer.Decision != want && (err == nil || answer.Decision != "" || !strings.Contains(err.Error(), want) || want == ApproveOnce || want == LeaveToPerson) {
			t.Errorf("%s: got %+v, %v; want %q", script, answer, err, want)
		}
	}
	if _, err := (Program{[]string{"sh", "-c", yes + "; sleep 600"}, 50 * time.Millisecond}).Ask(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "no answer in") {
		t.Errorf("a slow program: got %v", err)
	}
}
