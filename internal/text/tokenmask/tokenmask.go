// Package tokenmask hides the credentials that commands carry in their own
// text, such as bearer tokens, passwords in URLs and well-known key shapes.
//
// It reads a command twice: as parsed words, which tell where a password ends,
// and as plain text, which need not parse. It never hides an expansion or an
// operator, and leaves alone whatever stands where a program's name would. So a
// substitution inside a header, or a command after it, stays in view.
//
// A value is masked to the end of its shell word; in text that does not parse or
// is over 256 KiB, only to the first space, quote or operator. An inherited value
// is shown as $NAME, except values under four bytes (eight at the gate), paths that
// exist, long options, programs that run, and HOME, PATH and their like.
package tokenmask

import (
	"slices"
	"strconv"
	"strings"
)

// Mask stands in for a token.
const Mask = "[masked]"

// maxLearned bounds the work that one hostile command can cause.
const maxLearned = 128

// Text masks the tokens in a command.
func Text(command string) string {
	return replace(command, inCommand(command).spans)
}

// inCommand joins both readings of a command.
func inCommand(command string) secrets {
	found := inScript(command, 0)
	found.spans = merged(append(found.spans, find(command, true)...))
	return found
}

// Value masks the tokens in text that is not itself a command, such as one
// argument or a sentence.
func Value(text string) string {
	return replace(text, find(text, false))
}

// Masker masks a command and the texts that derive from it. An argument that
// was parsed out of `--password hunter2` no longer shows what it is, so a
// Masker remembers the tokens that it has seen.
type Masker struct {
	command string
	// code holds the variables whose values may run.
	code variables
	// met holds the tokens that were found, and learned those to be masked elsewhere.
	met, learned  []string
	onStdin       bool
	hideInherited func(string) string
}

// New returns a Masker for a command.
func New(command string) *Masker {
	found := inCommand(command)
	m := &Masker{command: replace(command, found.spans), onStdin: found.onStdin, hideInherited: Inherited(nil).Hider()}
	if runsData(command) {
		m.code = expandedIn(command)
	}
	m.learnAll(command, found)
	return m
}

// With makes the Masker hide inherited values too, in all but the command.
func (m *Masker) With(inherited Inherited) *Masker {
	m.hideInherited = inherited.Hider()
	return m
}

// SecretInput reports whether the command may read a credential from the request's stdin.
func (m *Masker) SecretInput() bool { return m.onStdin }

// Command returns the masked command.
func (m *Masker) Command() string { return m.command }

// Part masks a part of the command, or a command from one of its scripts.
func (m *Masker) Part(text string) string {
	if strings.Contains(m.command, text) {
		return text
	}
	text = m.hideInherited(text)
	found := inCommand(text)
	m.learnAll(text, found)
	return m.replaceWithLearned(text, found.spans)
}

// Value masks an argument, or a sentence that may quote one.
func (m *Masker) Value(text string) string {
	if strings.Contains(m.command, text) {
		return text
	}
	text = m.hideInherited(text)
	return m.replaceWithLearned(text, find(text, false))
}

// Variable masks the value of an environment variable that the command gets.
func (m *Masker) Variable(name, value string) string {
	if !holdsCredential(name, value) || m.code.has(name) {
		data := script{source: value, runsData: func() bool { return m.code.has(name) }, expanded: func() variables { return m.code }}
		if !data.runsData() {
			data.inData(plainWord(value))
		}
		m.learnAll(value, data.secrets)
		return m.Value(value)
	}
	m.learn(value)
	return Mask
}

func (m *Masker) learnAll(text string, found secrets) {
	for _, s := range found.spans {
		m.learn(text[s.start:s.end])
	}
	for _, value := range found.values {
		m.learn(value)
	}
}

// learn passes over a token that the command also shows in the clear, or
// `TOKEN=push git push` would hide its subcommand.
func (m *Masker) learn(token string) {
	if len(m.met) > maxLearned || strings.TrimSpace(token) == "" || slices.Contains(m.met, token) {
		return
	}
	if m.met = append(m.met, token); indexWord(m.command, token) >= 0 {
		return
	}
	// Reasons quote a word as Go does, and grants as a shell does.
	quoted := strconv.Quote(token)
	m.learned = append(m.learned, slices.Compact([]string{token, quoted[1 : len(quoted)-1], strings.ReplaceAll(token, "'", `'\''`)})...)
}

func (m *Masker) replaceWithLearned(text string, spans []span) string {
	if len(m.met) > maxLearned {
		return Mask
	}
	for _, token := range m.learned {
		for from := 0; ; {
			i := indexWord(text[from:], token)
			if i < 0 {
				break
			}
			spans = append(spans, span{from + i, from + i + len(token)})
			from += i + len(token)
		}
	}
	return replace(text, merged(spans))
}

// indexWord finds token where it is not the middle of a longer word. It may
// follow a short flag, as in -phunter2.
func indexWord(text, token string) int {
	for from := 0; ; {
		i := strings.Index(text[from:], token)
		if i < 0 {
			return -1
		}
		start, end := from+i, from+i+len(token)
		afterFlag := start >= 2 && text[start-2] == '-' && (start == 2 || text[start-3] == ' ')
		begins := start == 0 || !isAlphanumeric(text[start-1]) || !isAlphanumeric(token[0]) || afterFlag
		if begins && (end == len(text) || !isAlphanumeric(text[end])) {
			return start
		}
		from = end
	}
}

// span is a range of bytes.
type span struct{ start, end int }

// merged puts spans in order, and joins those that touch.
func merged(spans []span) (joined []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.start <= joined[last].end {
			joined[last].end = max(joined[last].end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func replace(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, s := range spans {
		out.WriteString(text[done:s.start])
		out.WriteString(Mask)
		done = s.end
	}
	return out.String() + text[done:]
}
