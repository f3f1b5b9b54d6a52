package tokenshape

import "strings"

const pemHeaderEnd = "PRIVATE KEY-----"

func privateKeys(text string) (spans []Span) {
	for at := 0; ; {
		i := strings.Index(text[at:], pemHeaderEnd)
		if i < 0 {
			return spans
		}
		isFooter := strings.Contains(text[max(at, at+i-len("END ENCRYPTED ")):at+i], "END ")
		if at += i + len(pemHeaderEnd); !isFooter {
			spans = append(spans, KeyLines(text, at)...)
		}
	}
}

// KeyLines returns the lines of base64 that follow a PEM header which ends at
// an offset. Their line ends may be written as \n, as in JSON.
func KeyLines(text string, at int) (lines []Span) {
	const shortestLine = 40
	encoded := alphabet{lower: true, marks: "+/="}
	for {
		at = skipLineEnds(text, at)
		end := at + encoded.run(text[at:])
		// A short line could be any word, unless it is seen to be the last.
		isLast := strings.HasSuffix(text[at:end], "=") || len(lines) > 0 && strings.HasPrefix(text[skipLineEnds(text, end):], "-----END ")
		if end == at || end-at < shortestLine && !isLast {
			return lines
		}
		lines = append(lines, Span{at, end, PrivateKey})
		at = end
	}
}

func skipLineEnds(text string, at int) int {
	for {
		rest := strings.TrimLeft(text[at:], " \t\r\n")
		at = len(text) - len(rest)
		if !strings.HasPrefix(rest, `\n`) && !strings.HasPrefix(rest, `\r`) {
			return at
		}
		at += len(`\n`)
	}
}
