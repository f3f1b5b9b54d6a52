package leak

import (
	"bytes"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/internal/text/tokenshape"
)

// OfFile marks the content of a file, which has an absolute path. It is empty
// for source code that holds no secret.
func OfFile(file, home string, content []byte) Text {
	text := textfile.Clean(content)
	t := mark(string(text), classOf(file, home))
	if bytes.IndexByte(content, 0) >= 0 {
		return t.Scrambled() // programs see other bytes than these
	}
	return t
}

// OfSettings marks what a tool prints of a person's settings.
func OfSettings(text string) Text { return mark(text, personalFile) }

// HoldsToken reports whether a text has a token of a well-known shape in it.
func HoldsToken(text string) bool { return len(tokensIn(text)) > 0 }

func tokensIn(text string) []tokenshape.Span {
	return slices.DeleteFunc(tokenshape.Find(text), func(s tokenshape.Span) bool {
		return s.Kind != tokenshape.PrivateKey && isPlaceholder(text[s.Start:s.End])
	})
}

// marker marks one text.
type marker struct {
	text  string
	marks []byte
	class class
}

func mark(text string, of class) Text {
	var tokens []tokenshape.Span
	if of != sampleFile {
		tokens = tokensIn(text)
	}
	if of <= sourceFile && len(tokens) == 0 {
		return Text{}
	}
	m := marker{text, make([]byte, len(text)), of}
	at := 0
	for line := range strings.Lines(text) {
		m.markValue(at, strings.TrimRight(line, "\r\n"))
		at += len(line)
	}
	if of >= otherFile {
		m.markURLs()
	}
	if of >= settingsFile {
		m.markNamed()
	}
	for _, token := range tokens {
		m.set(token.Start, token.End, markSecret)
	}
	return Text{piece: piece{text, string(m.marks)}}
}

func (m *marker) set(from, to int, mark string) {
	for i := from; i < to; i++ {
		m.marks[i] = mark[0]
	}
}

func isNameByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.'
}

func nameLength(text string) int {
	n := 0
	for n < len(text) && isNameByte(text[n]) {
		n++
	}
	return n
}

// markValue marks all of a line but the name that it sets.
func (m *marker) markValue(at int, line string) {
	rest := strings.TrimLeft(line, " \t")
	isRemark := strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]") && !strings.Contains(rest, `"`)
	rest = strings.TrimPrefix(strings.TrimLeft(rest, `# "`), "export ")
	name := rest[:nameLength(rest)]
	after := strings.TrimLeft(rest[len(name):], `" `)
	if name != "" && !isRandom(name) && (strings.HasPrefix(after, "=") || strings.HasPrefix(after, ": ") || after == ":") {
		if rest = after[1:]; isTrivial(strings.Trim(rest, `"', `)) && !IsSecretName(name) {
			return
		}
	} else if isRemark && !isRandom(rest) {
		return
	}
	from := at + len(line) - len(rest)
	m.set(from, at+len(line), markValue)
	if m.class == secretFile && isRandom(rest) && !isPlaceholder(strings.Trim(rest, `"' `)) && !strings.Contains(rest, "://") {
		m.set(from, at+len(line), markSecret)
	}
}

// markURLs marks a password before a host, and a user's name that is a token.
func (m *marker) markURLs() {
	for at := 0; ; {
		i := strings.Index(m.text[at:], "://")
		if i < 0 {
			return
		}
		at += i + len("://")
		authority := m.text[at:]
		if end := strings.IndexAny(authority, "/ \t\r\n\"'"); end >= 0 {
			authority = authority[:end]
		}
		end := strings.LastIndexByte(authority, '@')
		if end < 0 {
			continue
		}
		user, password, _ := strings.Cut(authority[:end], ":")
		if isRandom(user) && len(user) >= 20 && m.class >= personalFile {
			m.set(at, at+len(user), markSecret)
		}
		isStock := password == user || slices.Contains(stockPasswords, strings.ToLower(password))
		if !isStock && !isPlaceholder(password) && (m.class >= personalFile || isRandom(password)) {
			m.set(at+end-len(password), at+end, markSecret)
		}
	}
}

// markNamed marks what follows a secret's name, as in KEY=x, "token": "x",
// --api-key x and set -x KEY x.
func (m *marker) markNamed() {
	for at := 0; at < len(m.text); at++ {
		name := m.text[at : at+nameLength(m.text[at:])]
		if at += len(name); len(name) < len("a_sk") || at == len(m.text) {
			continue
		}
		rest := strings.TrimLeft(m.text[at:], `"' `)
		switch {
		case strings.HasPrefix(rest, "="), strings.HasPrefix(rest, ":"):
			rest = rest[1:]
		case strings.HasPrefix(name, "--"):
			rest = strings.TrimLeft(rest, ", \n")
		case m.text[at] != ' ' || !strings.Contains(name, "_") || name != strings.ToUpper(name) || !m.isSetCommand(at-len(name)):
			continue
		}
		if IsSecretName(name) {
			m.markSetting(len(m.text) - len(strings.TrimLeft(rest, " \t")))
		}
	}
}

func (m *marker) isSetCommand(at int) bool {
	before := m.text[max(0, at-40):at]
	return strings.HasPrefix(strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:]), "set")
}

func (m *marker) markSetting(at int) {
	ends := " \t\r\n\"'"
	if at < len(m.text) && (m.text[at] == '"' || m.text[at] == '\'') {
		ends, at = m.text[at:at+1]+"\r\n", at+1
	}
	for _, scheme := range []string{"bearer ", "basic ", "token "} {
		if len(m.text) > at+len(scheme) && strings.EqualFold(m.text[at:at+len(scheme)], scheme) {
			at += len(scheme)
		}
	}
	const longest = 4096
	value := m.text[at:min(len(m.text), at+longest)]
	if end := strings.IndexAny(value, ends); end >= 0 {
		value = value[:end]
	}
	if isTrivial(strings.TrimSuffix(value, ",")) || isPlaceholder(value) {
		return
	}
	isWord := !strings.Contains(value, " ")
	if m.class == secretFile || isWord && (isRandom(value) || m.class == personalFile && len(value) >= 8 && !isVariableName(value)) {
		m.set(at, at+len(value), markSecret)
	}
}

// isVariableName is for settings that say where the secret is, as env_key = "API_KEY" does.
func isVariableName(value string) bool { return value == strings.ToUpper(value) && IsSecretName(value) }

// IsToken reports whether a text is a token of a well-known shape, and no more.
func IsToken(text string) bool {
	tokens := tokensIn(text)
	return len(tokens) == 1 && tokens[0].Start == 0 && tokens[0].End == len(text)
}

// HoldsMask reports whether a text has what masked output shows for a secret.
func HoldsMask(text string) bool {
	for _, rest := range strings.Split(text, "[REDACTED:")[1:] {
		if n := nameLength(rest); n > 0 && strings.HasPrefix(rest[n:], "]") {
			return true
		}
	}
	return false
}
