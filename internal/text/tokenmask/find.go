package tokenmask

import (
	"slices"
	"strings"
	"sync"

	"github.com/guardexec/guardexec/internal/text/tokenshape"
)

// glance is how much of a value is read to judge it, which keeps the work linear.
const glance = 64

// shortestKeyLine is the least size of a whole line of a private key.
const shortestKeyLine = 40

// finder looks at each name in a text for a sign that a token is there or
// follows. It uses no regular expression, since compiling one would cost more
// than the rest of a typical audit record.
type finder struct {
	text      string
	isCommand bool
	runsData  func() bool
	expanded  func() variables
	heredoc   int
	// owner is the latest program that has, or ends the reach of, a password flag.
	owner string
	spans []span
}

// find returns the tokens in text, in order and without overlap.
func find(text string, isCommand bool) []span {
	f := finder{text: text, isCommand: isCommand, heredoc: strings.Index(text, "<<")}
	f.runsData = sync.OnceValue(func() bool { return runsData(text) })
	f.expanded = sync.OnceValue(func() variables { return expandedIn(text) })
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && isNameByte(text[end]) {
			end++
		}
		if end > start {
			f.inspect(start, end)
		}
		start = end + 1
		if len(f.spans) > 0 {
			start = max(start, f.spans[len(f.spans)-1].end)
		}
	}
	return f.spans
}

func (f *finder) inspect(start, end int) {
	switch name, rest := f.text[start:end], f.text[end:]; {
	case tokenshape.Starts(name):
		// A line of a heredoc looks like a command, and is where keys are often put.
		inHeredoc := f.heredoc >= 0 && f.heredoc < start && f.text[start-1] == '\n'
		if inHeredoc || !f.mayRun(start) {
			f.spans = append(f.spans, span{start, end})
		}
	case strings.HasPrefix(rest, "://"):
		f.inURL(end + len("://"))
	case name == "KEY-----" && strings.HasSuffix(f.text[:start], "PRIVATE "):
		for _, line := range tokenshape.KeyLines(f.text, end) {
			// A short line without padding could be a command.
			if text := f.text[line.Start:line.End]; !f.isCommand || len(text) >= shortestKeyLine || strings.HasSuffix(text, "=") {
				f.spans = append(f.spans, span{line.Start, line.End})
			}
		}
	case ownsFlags(name) && (strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "\t")):
		f.owner = name
	case isSensitive(name), isVague(name) && strings.HasPrefix(rest, "=") && looksRandom(f.run(f.skip(end+1, `"'`), glance)):
		f.afterSensitiveName(start, end)
	case name == "echo":
		f.afterEcho(end)
	case name[0] == '-':
		f.afterPasswordFlag(start, end)
	}
}

// mayRun reports whether the text at an offset may be a program or become code.
func (f *finder) mayRun(at int) bool {
	return f.isCommand && namesProgram(f.text, at)
}

// value masks the value at an offset, which may open with a quote.
func (f *finder) value(at int) {
	at = f.skip(at, `\"'`)
	if !plausible(f.run(at, glance)) {
		return
	}
	if f.isCommand && f.runsData() {
		if words, _ := commandBefore(f.text, at); slices.Contains([]string{"echo", "printf"}, program(words)) {
			return
		}
	}
	f.spans = append(f.spans, span{at, at + inertRun(f.text[at:])})
}

// run returns the inert text at an offset, up to a limit.
func (f *finder) run(at, limit int) string {
	text := f.text[at:min(len(f.text), at+limit)]
	return text[:inertRun(text)]
}

// word masks the value that is the next word after an offset.
func (f *finder) word(after int) {
	if at := f.skip(after, " \t"); at > after && !f.mayRun(at) {
		f.value(at)
	}
}

func (f *finder) skip(at int, set string) int {
	return len(f.text) - len(strings.TrimLeft(f.text[at:], set))
}

func (f *finder) afterSensitiveName(start, end int) {
	name, rest := f.text[start:end], f.text[end:]
	before := f.text[max(0, start-lookBack):start]
	switch {
	case strings.HasSuffix(before, "$"), strings.HasSuffix(before, "${"):
	case strings.HasPrefix(rest, "="):
		if !f.runsData() || !f.expanded().has(name) {
			f.value(end + 1)
		}
	case strings.HasPrefix(rest, ":"):
		f.inHeader(before, end+1)
	case strings.HasPrefix(strings.TrimLeft(rest, `\"'`), ":"):
		// A key in JSON, or in a literal like it.
		if opening := strings.TrimRight(before, "\\\"' \t\n"); strings.HasSuffix(opening, "{") || strings.HasSuffix(opening, ",") {
			f.credentials(f.skip(f.skip(end, `\"'`)+1, " \t"))
		}
	case strings.EqualFold(name, "bearer") && (endsInQuote(before) || looksRandom(f.run(f.skip(end, " "), glance))):
		f.value(f.skip(end, " "))
	case name == "--secret", strings.HasPrefix(name, "--no-"), strings.HasPrefix(name, "--with-"), strings.HasPrefix(name, "--ask-"):
		// These name a secret or are switches.
	case strings.HasPrefix(name, "-") && !strings.HasSuffix(before, " -- "), strings.HasSuffix(before, " set "),
		strings.HasSuffix(before, "/:"): // as in npm's //registry/:_authToken
		f.word(end)
	}
}

func endsInQuote(text string) bool {
	return strings.HasSuffix(text, `"`) || strings.HasSuffix(text, "'")
}

// inHeader looks past a space only where the header is known to be one word or
// one line; elsewhere, what follows the space is another argument.
func (f *finder) inHeader(before string, at int) {
	lineStart := strings.TrimRight(before, " \t")
	switch {
	case endsInQuote(before), lineStart == "", strings.HasSuffix(lineStart, "\n"), strings.HasSuffix(before, "="),
		strings.HasPrefix(f.text[at:], `\ `), strings.HasSuffix(lineStart, " -H"):
		f.credentials(f.skip(at, "\\ \t"))
	case strings.HasPrefix(f.text[at:], " Bearer "), strings.HasPrefix(f.text[at:], " Basic "):
		f.credentials(at + 1)
	case !strings.HasSuffix(before, "/"): // not an image, as in team/auth-token:v2
		if at < len(f.text) && isAlphanumeric(f.text[at]) {
			f.afterColon(at)
		}
	}
}

// afterColon masks a value that no space parts from its name. A scheme counts as
// one only where an escaped space keeps the token in the same word.
func (f *finder) afterColon(at int) {
	if strings.HasPrefix(f.text[at+len(f.run(at, glance)):], `\ `) {
		f.credentials(at)
	} else {
		f.value(at)
	}
}

// afterEcho masks a single word that is piped to a login.
func (f *finder) afterEcho(end int) {
	const longestLogin = 256
	at := f.skip(end, ` "'`)
	after := f.skip(at+len(f.run(at, 4*lookBack)), ` "'`)
	login, piped := strings.CutPrefix(f.text[after:min(len(f.text), after+longestLogin)], "|")
	if !piped || at == end {
		return
	}
	login = login[:strings.IndexAny(login+";", separators)]
	if strings.Contains(login, " --password-stdin") || strings.Contains(login, " --with-token") {
		f.value(at)
	}
}

var schemes = []string{"bearer", "basic", "token", "digest", "negotiate", "ntlm", "oauth", "apikey", "api-key", "key", "bot", "ssws"}

// credentials masks a header's value, but not the scheme that may start it.
func (f *finder) credentials(at int) {
	start := f.skip(at, `\"'`)
	end := start + len(f.run(start, glance))
	switch {
	case slices.Contains(schemes, strings.ToLower(f.text[start:end])):
		if next := f.skip(end, "\\ \t"); next > end && f.text[next-1] != '\\' {
			f.value(next)
		}
	case start == at || !strings.HasPrefix(f.text[start:], " "):
		f.value(start)
	}
}

func (f *finder) afterPasswordFlag(start, end int) {
	for _, known := range passwordFlags {
		length, given := known.in(f.text[start:end])
		if !given || !f.appliesTo(known, start) {
			continue
		}
		at := start + length
		if !known.attached {
			at = f.skip(at, "= \t")
		}
		if known.withUser {
			at = f.skip(at, `\"'`)
			colon := strings.IndexByte(f.run(at, 4*glance), ':')
			if colon < 0 {
				return
			}
			at += colon + 1
		}
		f.value(at)
		return
	}
}

// appliesTo reports whether a flag belongs to one of its programs. The flags
// after `sshpass -p x ssh` are no longer sshpass's.
func (f *finder) appliesTo(known passwordFlag, at int) bool {
	if !slices.Contains(known.after, f.owner) {
		return false
	}
	words, _ := commandBefore(f.text, at)
	return strings.Contains(words, f.owner)
}
