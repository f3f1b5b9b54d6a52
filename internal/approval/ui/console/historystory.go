package console

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog/auditview"
	"github.com/guardexec/guardexec/internal/auditlog/story"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// storyStep is one record, with what audit show tells of it.
type storyStep struct {
	Time   time.Time   `json:"time"`
	Title  string      `json:"title"`
	Source string      `json:"source"`
	Fields [][2]string `json:"fields"`
}

var stepTitles = map[audit.Event]string{
	audit.ApprovalRequested: "Asked the approvers",
	audit.CommandContinued:  "The command goes on",
	audit.SecretAccessed:    "Read a secret",
	audit.ExecStarted:       "Started",
	audit.ExecFinished:      "Ended",
	audit.GrantCreated:      "Made a grant",
	audit.DenialLifted:      "The denial was lifted",
	audit.JobInput:          "The job got input",
	audit.JobKilled:         "The job was killed",
}

// tell returns the records at a row's places.
func (h *historian) tell(ctx context.Context, archive story.Archive, params url.Values) ([]storyStep, error) {
	var places []uint64
	for text := range strings.SplitSeq(params.Get("places"), ",") {
		place, err := strconv.ParseUint(text, 10, 63)
		if err != nil || len(places) == story.MaxPlaces {
			return nil, fmt.Errorf("places must be up to %d numbers", story.MaxPlaces)
		}
		places = append(places, place)
	}
	records, err := story.Records(ctx, archive, places)
	steps, roster, opening := []storyStep{}, identity.Roster(h.config()), [][2]string{}
	for i, record := range records {
		step := storyStep{
			Time: record.Time, Title: safetext.Line(titleOf(&record)), Fields: [][2]string{},
			Source: safetext.Line(fmt.Sprintf("record %d of %s", record.Seq, record.Host)),
		}
		// Each call of a request repeats its description, so only what differs is shown again.
		repeats := i > 0 && record.Command != "" && record.Command == records[0].Command && record.Event != audit.CommandContinued
		for label, value := range auditview.Fields(&record, roster) {
			if field := [2]string{label, safetext.Block(value, "")}; !repeats || !slices.Contains(opening, field) {
				step.Fields = append(step.Fields, field)
			}
		}
		if steps = append(steps, step); i == 0 {
			opening = step.Fields
		}
	}
	return steps, err
}

func titleOf(record *audit.Record) string {
	switch decision := decisionLabels[story.DecisionOf(record)].Text; record.Event {
	case audit.CommandAllowed, audit.CommandBlocked:
		return "To the caller: " + decision
	case audit.ApprovalResolved:
		if record.Machine {
			decision = approvedByMachine
		}
		return "Answer: " + decision
	case audit.ExecIntercepted:
		return "At the gate: " + decision
	}
	return cmp.Or(stepTitles[record.Event], string(record.Event))
}
