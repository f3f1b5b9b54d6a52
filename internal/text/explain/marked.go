package explain

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Marked shows a whole command behind a gutter, with the spans marked: in the
// verdict's colour, or else by carets on the line below.
func Marked(command string, spans []parse.Span, verdict policy.Verdict, color bool) string {
	marked := MarkedBytes(len(command), spans)
	var lines []string
	offset := 0
	for line := range strings.SplitSeq(command, "\n") {
		var text, carets strings.Builder
		for start, end := 0, 0; start < len(line); start = end {
			isMarked := marked[offset+start]
			for end < len(line) && (marked[offset+end] == isMarked || !utf8.RuneStart(line[end])) {
				end++
			}
			piece, under := safetext.Line(line[start:end]), " "
			if isMarked {
				under = "^"
			}
			carets.WriteString(strings.Repeat(under, columns(piece)))
			text.WriteString(paint(piece, verdict, color && isMarked))
		}
		lines = append(lines, "  | "+text.String())
		if under := strings.TrimRight(carets.String(), " "); under != "" && !color {
			lines = append(lines, "    "+under)
		}
		offset += len(line) + 1
	}
	return strings.Join(lines, "\n")
}

// MarkedBytes reports which bytes of a text lie in a span. It takes time linear in
// the text, however the spans overlap.
func MarkedBytes(length int, spans []parse.Span) []bool {
	reach := make([]int, length)
	for _, span := range spans {
		if span.Start >= 0 && span.Start < length {
			reach[span.Start] = max(reach[span.Start], span.End)
		}
	}
	marked := make([]bool, length)
	end := 0
	for at := range marked {
		end = max(end, reach[at])
		marked[at] = at < end
	}
	return marked
}

func columns(text string) int {
	total := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}

func paint(text string, verdict policy.Verdict, color bool) string {
	if !color {
		return text
	}
	style := "1;33"
	switch verdict {
	case policy.Allow:
		style = "1;32"
	case policy.Deny:
		style = "1;31"
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}
