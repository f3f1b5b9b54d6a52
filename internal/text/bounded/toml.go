package bounded

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"
)

// partCost is what the decoder spends on a part of a key, besides its text.
// It keeps the whole path of every key, and of every table on the way to one.
const partCost = 32

var errKeys = fmt.Errorf("its keys, written out in full, are %w of %d MiB", ErrLimit, maxExpanded>>20)

// DecodeTOML is toml.Decode within the limits.
func DecodeTOML(text string, into any) (toml.MetaData, error) {
	if err := scanTOML(text, func(string) {}); err != nil {
		return toml.MetaData{}, err
	}
	return toml.Decode(text, into)
}

// TOML is toml.Unmarshal within the limits.
func TOML(data []byte, into any) error {
	_, err := DecodeTOML(string(data), into)
	return err
}

// TOMLStatements cuts valid TOML after each line end that is outside strings and brackets.
func TOMLStatements(text string) (statements []string, err error) {
	err = scanTOML(text, func(statement string) { statements = append(statements, statement) })
	return statements, err
}

// keyPath measures the way from the top of the document to a key.
type keyPath struct{ depth, cost int }

// tomlScan follows just enough of the syntax to know a key from a value.
type tomlScan struct {
	// table is the latest header, and key the key that is being read or whose value is.
	table, key keyPath
	// open holds the brackets of a value that are not closed yet.
	open              []bracket
	inValue, inHeader bool
	values, cost      int
}

type bracket struct {
	key     keyPath
	isTable bool
}

func scanTOML(text string, statement func(string)) error {
	var s tomlScan
	for start := text; text != ""; {
		rest := afterTOMLToken(text)
		s.take(text[:len(text)-len(rest)])
		switch {
		case s.key.depth+len(s.open) > MaxDepth:
			return errDepth
		case s.values > MaxValues:
			return errValues(MaxValues)
		case s.cost > maxExpanded:
			return errKeys
		case rest == "" || text[0] == '\n' && len(s.open) == 0:
			statement(start[:len(start)-len(rest)])
			start = rest
		}
		text = rest
	}
	return nil
}

// afterTOMLToken skips a string, a comment or else one byte.
func afterTOMLToken(text string) string {
	switch {
	case strings.HasPrefix(text, `"""`), strings.HasPrefix(text, "'''"):
		return strings.TrimLeft(afterString(text[3:], text[:3]), text[:1]) // it may end in quotes of its own
	case text[0] == '"', text[0] == '\'':
		return afterString(text[1:], text[:1])
	case text[0] == '#':
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return text[end:]
		}
		return ""
	}
	return text[1:]
}

func (s *tomlScan) take(token string) {
	switch c, last := token[0], len(s.open)-1; {
	case c == '#', c == ' ', c == '\t':
	case c == '\n', c == '\r':
		if last < 0 {
			s.key, s.inValue, s.inHeader = s.table, false, false
		}
	case c == '[' && !s.inValue:
		s.key, s.inHeader = keyPath{}, true
	case c == ']' && s.inHeader:
		s.endPart()
		s.table, s.inHeader = s.key, false
	case c == '[', c == '{':
		s.open = append(s.open, bracket{s.key, c == '{'})
		s.inValue = c == '['
		s.count()
	case (c == ']' || c == '}') && last >= 0:
		s.key, s.open, s.inValue = s.open[last].key, s.open[:last], true
	case c == ',' && last >= 0:
		s.key, s.inValue = s.open[last].key, !s.open[last].isTable
		s.count()
	case s.inValue:
	case c == '.':
		s.endPart()
	case c == '=':
		s.endPart()
		s.inValue = true
		s.values++
	default:
		s.key.cost += len(token)
	}
}

func (s *tomlScan) endPart() {
	s.key.depth++
	s.key.cost += partCost
	s.count()
}

func (s *tomlScan) count() {
	s.values++
	s.cost += s.key.cost
}
