// Package tokenmask hides the credentials that commands carry in their own
// text, such as bearer tokens, passwords in URLs and well-known key shapes.
//
// It hides only runs of characters that mean nothing to a shell, and leaves
// alone whatever stands where a program's name would. So a substitution inside
// a header, or a command after it, stays in view.
package tokenmask

import (
	"slices"
	"strings"
)

// Mask stands in for a token.
const Mask = "[masked]"

// maxLearned bounds the work that one hostile command can cause.
const maxLearned = 64

// Text masks the tokens in a command.
func Text(command string) string {
	return replace(command, find(command, true))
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
	met, learned []string
}

// New returns a Masker for a command.
func New(command string) *Masker {
	spans := find(command, true)
	m := &Masker{command: replace(command, spans)}
	if runsData(command) {
		m.code = expandedIn(command)
	}
	m.learnAll(command, spans)
	return m
}

// Command returns the masked command.
func (m *Masker) Command() string { return m.command }

// Part masks a part of the command, or a command from one of its scripts.
func (m *Masker) Part(text string) string {
	if strings.Contains(m.command, text) {
		return text
	}
	spans := find(text, true)
	m.learnAll(text, spans)
	return m.replaceLearned(replace(text, spans))
}

// Value masks an argument, or a sentence that may quote one.
func (m *Masker) Value(text string) string {
	if strings.Contains(m.command, text) {
		return text
	}
	return m.replaceLearned(Value(text))
}

// Variable masks the value of an environment variable that the command gets.
func (m *Masker) Variable(name, value string) string {
	credential := isSensitive(name) || isVague(name) && looksRandom(value)
	if !credential || !plausible(value) || m.code.has(name) {
		return m.Value(value)
	}
	m.learn(value)
	return Mask
}

func (m *Masker) learnAll(text string, spans []span) {
	for _, s := range spans {
		m.learn(text[s.start:s.end])
	}
}

// learn passes over a token that the command also shows in the clear, or
// `TOKEN=push git push` would hide its subcommand.
func (m *Masker) learn(token string) {
	if len(m.met) > maxLearned || slices.Contains(m.met, token) {
		return
	}
	if m.met = append(m.met, token); indexWord(m.command, token) >= 0 {
		return
	}
	m.learned = append(m.learned, token)
	slices.SortFunc(m.learned, func(a, b string) int { return len(b) - len(a) })
}

func (m *Masker) replaceLearned(text string) string {
	if len(m.met) > maxLearned {
		return Mask
	}
	for _, token := range m.learned {
		var spans []span
		for from := 0; ; {
			i := indexWord(text[from:], token)
			if i < 0 {
				break
			}
			spans = append(spans, span{from + i, from + i + len(token)})
			from += i + len(token)
		}
		text = replace(text, spans)
	}
	return text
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
		begins := start == 0 || !isAlphanumeric(text[start-1]) || start == 2 && text[0] == '-'
		if begins && (end == len(text) || !isAlphanumeric(text[end])) {
			return start
		}
		from = end
	}
}

// span is a range of bytes.
type span struct{ start, end int }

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
