package auditview

import (
	"fmt"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog/story"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// Report is a period's figures as a page. With host set, it says where each grant holds.
func Report(r story.Report, host bool) string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.TrimRight(safetext.Line(fmt.Sprintf(format, args...)), " ") + "\n")
	}
	figure := func(label string, count int, notes ...string) {
		line("%-15s %7d  %s", label, count, join(", ", notes...))
	}
	part := func(count int, what string) string {
		if count == 0 {
			return ""
		}
		return fmt.Sprintf("%d %s", count, what)
	}

	line("From %s to %s", momentOr(r.Since, "the first record"), momentOr(r.Until, "now"))
	line("")
	figure("Requests", r.Requests, part(r.Granted, "on a grant"))
	figure("Retries", r.Retries)
	rate := ""
	if r.Requests > 0 {
		rate = fmt.Sprintf("%.1f per 100 requests", 100*float64(r.Prompts)/float64(r.Requests))
	}
	figure("Prompts", r.Prompts, rate)
	if a := r.Answers; r.Prompts > 0 {
		figure("  to approvers", r.Prompts-r.HostPrompts, part(a.Approved, "approved"), part(a.Denied, "denied"),
			part(a.Expired, "expired"), part(a.Cancelled, "cancelled"), part(a.Unanswered, "waiting"))
		figure("  in the agent", r.HostPrompts)
	}
	if r.Automatic > 0 {
		figure("By a machine", r.Automatic, "approved by an automatic reviewer, and no person")
	}
	figure("Denials", r.Denials.Total, part(r.Denials.Policy, "by policy"), part(r.Denials.Person, "by a person"), part(r.Denials.Gate, "at the exec gate"))
	if waits := r.TimeToAnswer; waits != nil {
		line("Time to answer  median %s, 9 in 10 within %s, longest %s", wait(waits.MedianMs), wait(waits.P90Ms), wait(waits.LongestMs))
	}
	if len(r.Rules) > 0 {
		line("")
		line("Rules that ask most")
	}
	for _, rule := range r.Rules {
		line("%7d  %s", rule.Count, rule.Name)
	}
	line("")
	line("Grants and waivers in force: %d", len(r.Grants))
	for _, grant := range r.Grants {
		if !host {
			grant.Host = ""
		}
		covers, _, _ := strings.Cut(grant.Scope, "\n")
		line("  %s, until %s: %s", join(" ", grant.ID, labelled("on", grant.Host), labelled("by", grant.By)), momentOr(grant.Expires, ""), covers)
	}
	return out.String()
}

func momentOr(moment time.Time, otherwise string) string {
	if moment.IsZero() {
		return otherwise
	}
	return moment.Local().Format("2006-01-02 15:04")
}

func wait(milliseconds int64) time.Duration {
	took := time.Duration(milliseconds) * time.Millisecond
	if took < time.Minute {
		return took
	}
	return took.Round(time.Second)
}
