package leak

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The programs that are imitated: a pattern, fields to print, or both; and a count of lines.
var (
	awkProgram = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(?:(!?)/((?:[^/\\]|\\.)+)/|NF(?:\s*>=?\s*\d)?)?\s*(?:\{\s*print\s*([^;{}]*);?\s*\})?\s*$`)
	})
	awkItem = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(?:\$(\d+|NF)|"([^"\\]*)"|(,)|length\(\$\d+\)|F?NR|NF)\s*`)
	})
)

func (c Call) awk() func(Text) Text {
	program, given := c.programText("-e --source")
	separators := c.values("-F --field-separator")
	if !given || !c.hasOnly("-F --field-separator") || len(separators) > 1 || len(c.Operands) > c.Files+1 {
		return nil
	}
	if strings.Join(strings.Fields(program), "") == "END{printNR}" {
		return func(Text) Text { return Text{} }
	}
	parts := awkProgram().FindStringSubmatch(program)
	if parts == nil || len(separators) == 1 && (len(separators[0]) != 1 || separators[0] == " " || separators[0] == "t") {
		return nil
	}
	pattern := compile(fromPOSIX(parts[2], true), true)
	var items [][]string
	for rest := parts[3]; rest != ""; {
		item := awkItem().FindStringSubmatch(rest)
		if item == nil {
			return nil
		}
		items, rest = append(items, item), rest[len(item[0]):]
	}
	const maxItems = 16
	if pattern == nil || len(items) > maxItems {
		return nil
	}
	return func(t Text) Text {
		return eachLine(func(line piece) []piece {
			if !t.sample && pattern.MatchString(line.text) == (parts[1] == "!") {
				return nil
			}
			return []piece{awkPrint(items, line, separators)}
		})(t).Shifted()
	}
}

func awkPrint(items [][]string, line piece, separators []string) piece {
	if len(items) == 0 {
		return line
	}
	fields := []piece{line}
	if len(separators) > 0 {
		fields = append(fields, line.split(separators[0])...)
	} else {
		for _, word := range (piece{strings.ReplaceAll(line.text, "\t", " "), line.marks}).split(" ") {
			if word.text != "" {
				fields = append(fields, word)
			}
		}
	}
	var parts []piece
	for _, item := range items {
		n, err := strconv.Atoi(item[1])
		switch {
		case item[1] == "NF":
			parts = append(parts, fields[len(fields)-1])
		case err == nil && n < len(fields):
			parts = append(parts, fields[n])
		case item[3] != "":
			parts = append(parts, plain(" "))
		default:
			parts = append(parts, plain(item[2]))
		}
	}
	return join(parts, "")
}
