package card

import (
	"unicode/utf8"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
)

// Segment is a run of code that is shown in one style.
type Segment struct {
	Text string `json:"text"`
	// Risky is set on a part that a rule objects to.
	Risky bool `json:"risky,omitempty"`
	// Escaped is set where Text stands for characters that cannot be shown.
	Escaped bool `json:"escaped,omitempty"`
}

// Segments splits code, leaving nothing out, where its style changes.
func Segments(code string, risky []parse.Span) []Segment {
	marked := explain.MarkedBytes(len(code), risky)
	styleAt := func(at int) (style Segment, size int) {
		r, size := utf8.DecodeRuneInString(code[at:])
		// Ordinary scripts hold line breaks and tabs.
		return Segment{Risky: marked[at], Escaped: r != '\n' && r != '\t' && safetext.Misleads(code, at)}, size
	}
	segments := []Segment{}
	for start, end := 0, 0; start < len(code); start = end {
		segment, _ := styleAt(start)
		for end < len(code) {
			style, size := styleAt(end)
			if style != segment {
				break
			}
			end += size
		}
		if segment.Text = code[start:end]; segment.Escaped {
			segment.Text = safetext.Line(segment.Text)
		}
		segments = append(segments, segment)
	}
	return segments
}

func spansOf(request *broker.Request) []parse.Span {
	spans := make([]parse.Span, len(request.Findings))
	for i, finding := range request.Findings {
		spans[i] = parse.Span{Start: finding.Start, End: finding.End}
	}
	return spans
}
