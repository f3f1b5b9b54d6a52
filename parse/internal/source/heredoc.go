package source

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Delimiter returns the word that ends a heredoc, and whether it is quoted,
// which makes the body literal. It reports false unless the word is plain.
func Delimiter(word *syntax.Word) (text string, quoted, plain bool) {
	plain = true
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			quoted = quoted || strings.Contains(part.Value, `\`)
			text += strings.TrimPrefix(part.Value, `\`)
		case *syntax.SglQuoted:
			text, quoted, plain = text+part.Value, true, plain && !part.Dollar
		case *syntax.DblQuoted:
			inner := (&syntax.Word{Parts: part.Parts}).Lit()
			text, quoted, plain = text+inner, true, plain && !part.Dollar && inner != ""
		default:
			plain = false
		}
	}
	return text, quoted, plain && text != "" && !strings.ContainsAny(text, "\\$`'\"()\t\r\n")
}

// checkHeredoc makes sure that bash ends the heredoc where the parser did.
func (c *checker) checkHeredoc(r *syntax.Redirect, ctx context) {
	delimiter, quoted, plain := Delimiter(r.Word)
	if r.Hdoc != nil {
		if c.bodies == nil {
			c.bodies = map[*syntax.Word]bool{}
		}
		c.bodies[r.Hdoc] = quoted
	}
	if !plain || strings.Contains(c.raw(r.Word), "\n") {
		c.reportNode(r.Word, "bash may end this heredoc elsewhere, as its delimiter is not a plain word; use one such as EOF")
		return
	}
	const advice = "; put the delimiter alone on its line, and choose one that starts no other line"
	closeAt := min(int(r.ClosePos.Offset()), len(c.text))
	if !r.ClosePos.IsValid() || ctx.inTicks {
		c.reportNode(r.Word, "bash may end this heredoc elsewhere"+advice)
		return
	}
	start := closeAt
	if r.Hdoc != nil {
		start = min(int(r.Hdoc.Pos().Offset()), closeAt)
	}
	start = strings.LastIndexByte(c.text[:start], '\n') + 1
	h := heredoc{delimiter, quoted, r.Op == syntax.DashHdoc, ctx.inSubst}
	end := lineEnd(c.text, closeAt)
	if at, exact := h.end(c.text[start:end]); !exact || start+at != end {
		c.reportNode(r.Word, "bash ends this heredoc at another line than it seems to"+advice)
	}
	// Bash 5.2 rewrites a substitution before it runs it, and after a heredoc it
	// can lose a semicolon, which joins two commands into one.
	_, wordEnd := Extent(r.Word, len(c.text))
	if ctx.inSubst && (strings.Contains(c.text[min(wordEnd, start):start], ";") || strings.Contains(c.text[end:max(end, ctx.substEnd)], ";")) {
		c.reportNode(r.Word, "bash may lose a semicolon after a heredoc in a substitution; put each command on its own line")
	}
}

type heredoc struct {
	delimiter                  string
	quoted, stripTabs, inSubst bool
}

// end returns the end of the line of body at which bash stops reading, and
// whether that line is exactly the delimiter.
func (h heredoc) end(body string) (offset int, exact bool) {
	var continued strings.Builder
	for line := range strings.SplitSeq(body, "\n") {
		offset += len(line) + 1
		if !h.quoted && (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 {
			continued.WriteString(line[:len(line)-1])
			continue
		}
		if continued.Len() > 0 {
			line = continued.String() + line
			continued.Reset()
		}
		if h.stripTabs {
			line = strings.TrimLeft(line, "\t")
		}
		rest, starts := strings.CutPrefix(line, h.delimiter)
		if starts && (rest == "" || h.inSubst && strings.Contains(rest, ")")) {
			return offset - 1, rest == ""
		}
	}
	return len(body), false
}
