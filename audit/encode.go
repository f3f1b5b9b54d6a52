package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

const (
	// commandPart is as much of a command as one record holds. Escaping can
	// make it six times as long.
	commandPart = 96 << 10
	// maxCommand is past what any request may run, so what runs is logged whole.
	maxCommand = 2 << 20
	maxInput   = 384 << 10
	// maxFields leaves room in a line for the link and the hash.
	maxFields = maxLine - 1<<10
)

// encode returns the fields of the lines that hold record: one, and one more
// for each further part of a long command. A lean record has no input.
func encode(record Record, lean bool) ([][]byte, error) {
	record.Link, record.Hash, record.Cut = Link{}, "", nil
	if lean || len(record.Input) > maxInput {
		record.dropInput()
	}
	if len(record.Command) > maxCommand {
		record.Command = record.Command[:runeStart(record.Command, commandPart/2)]
		record.noteCut("command")
	}
	record.mask()

	var bodies [][]byte
	rest := showInvalidBytes(record.Command)
	for {
		end := runeStart(rest, commandPart)
		record.Command, rest = rest[:end], rest[end:]
		body, err := record.fit()
		if err != nil {
			return nil, fmt.Errorf("encoding a %s record: %w", record.Event, err)
		}
		if bodies = append(bodies, body); rest == "" {
			return bodies, nil
		}
		record = Record{Event: CommandContinued, RequestID: record.RequestID, Host: record.Host, Agent: record.Agent, Session: record.Session}
	}
}

// mask hides tokens in every field that can quote the request.
func (r *Record) mask() {
	masker := tokenmask.New(r.Command)
	r.Command = masker.Command()
	r.Env = maps.Clone(r.Env)
	for name, value := range r.Env {
		r.Env[name] = masker.Variable(name, value)
	}
	if r.Input != nil {
		r.Input = masker.Facts(r.Input)
	}
	for _, findings := range []*[]Finding{&r.Findings, &r.Shadow} {
		*findings = slices.Clone((*findings)[:min(len(*findings), maxElements+1)])
		for i, finding := range *findings {
			finding.Text = masker.Part(finding.Text)
			finding.Reason = masker.Value(finding.Reason)
			finding.Metadata = tokenmask.Object(finding.Metadata, masker.Value)
			(*findings)[i] = finding
		}
	}
	r.Waived = slices.Clone(r.Waived[:min(len(r.Waived), maxElements+1)])
	for i := range r.Waived {
		r.Waived[i].Reason = masker.Value(r.Waived[i].Reason)
	}
	r.Parents = slices.Clone(r.Parents)
	for i, parent := range r.Parents {
		r.Parents[i] = masker.Part(parent)
	}
	r.Scope, r.Description, r.Reason = masker.Part(r.Scope), masker.Value(r.Description), masker.Value(r.Reason)
}

// fit returns the record's fields, without their braces, cut as little as will
// make them fit a line.
func (r *Record) fit() ([]byte, error) {
	for _, shrink := range []func(){
		func() { r.clip(limits{text: 8 << 10, elements: maxElements}) },
		r.dropInput,
		func() { r.clip(limits{text: 128, elements: 8}) },
	} {
		shrink()
		if fields, err := r.marshal(); err != nil || len(fields) <= maxFields {
			return fields, err
		}
	}
	return nil, fmt.Errorf("it is past the limit of %d bytes", maxFields)
}

func (r *Record) dropInput() {
	if r.Input != nil {
		r.Input = nil
		r.noteCut("input")
	}
}

func (r *Record) noteCut(field string) {
	if !slices.Contains(r.Cut, field) {
		r.Cut = append(r.Cut, field)
	}
}

func (r *Record) marshal() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	return escapeHidden(out.Bytes()[len("{") : out.Len()-len("}\n")]), nil
}

// escapeHidden writes the control, bidi and invisible characters in JSON text
// as escapes, so that the log is safe to print as it is.
func escapeHidden(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if ' ' <= r && r <= '~' || !safetext.Hidden(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// showInvalidBytes keeps apart two refused commands that JSON would encode alike.
func showInvalidBytes(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// runeStart returns the length of text cut to at most limit bytes of whole characters.
func runeStart(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
