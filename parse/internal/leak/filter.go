package leak

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Call is a program with its arguments, as its spec reads them.
type Call struct {
	Program  string
	Flags    map[string][]string
	Operands []string
	// Vague is set when an argument that is not a file cannot be known.
	Vague bool
	// Files is how many files it reads, and Recursive whether one is a directory.
	Files     int
	Recursive bool
	// Unrestricted is how often ripgrep is given -u.
	Unrestricted int
}

// A Filter returns what a program prints of one input. The name is empty for standard input.
type Filter func(name string, t Text) Text

// The lists of flags hold both spellings, since a spec names only those that it needs.
func (c Call) has(flags string) bool {
	for flag := range strings.FieldsSeq(flags) {
		if _, given := c.Flags[flag]; given {
			return true
		}
	}
	return false
}

func (c Call) values(flags string) []string {
	var values []string
	for flag := range strings.FieldsSeq(flags) {
		values = append(values, c.Flags[flag]...)
	}
	return values
}

// hasOnly reports whether all the arguments are known, and all flags listed.
func (c Call) hasOnly(flags string) bool {
	known := strings.Fields(flags)
	for flag := range c.Flags {
		if !slices.Contains(known, flag) {
			return false
		}
	}
	return !c.Vague
}

// programText returns the values of the flags, or else the first operand.
func (c Call) programText(flags string) (string, bool) {
	if texts := c.values(flags); len(texts) > 0 {
		return strings.Join(texts, "\n"), true
	}
	if len(c.Operands) == 0 {
		return "", false
	}
	return c.Operands[0], true
}

var (
	// measurers print nothing of what they read.
	measurers = strings.Fields(`wc md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum b3sum cksum sum md5 xxhsum crc32
		cmp file stat du test [`)
	// rearrangers print words whole, in a layout of their own.
	rearrangers = strings.Fields(`diff colordiff comm paste join column strings expand unexpand bat batcat`)
)

// Silent reports whether the program only counts, tests or names its input.
func (c Call) Silent() bool {
	switch {
	case c.IsSearch():
		return c.searchIsSilent()
	case c.Program == "diff":
		return c.has("-q --brief")
	case c.Program == "cmp":
		return c.hasOnly("-s --silent --quiet")
	}
	// These make a program take file names from its input, and repeat them in errors.
	listsFiles := c.has("--files0-from --files-from -f") || c.Program != "wc" && c.has("-c --check")
	return slices.Contains(measurers, c.Program) && !listsFiles && !c.Vague
}

// Filter returns what the program does to its input.
func (c Call) Filter() Filter {
	if c.Silent() {
		return func(string, Text) Text { return Text{} }
	}
	if c.IsSearch() {
		return c.search()
	}
	change := c.change()
	if change == nil {
		change = Text.Scrambled
	}
	return func(_ string, t Text) Text {
		t.shifted = t.shifted || c.Files > 1
		return change(t)
	}
}

// change returns nil for what is not understood.
func (c Call) change() func(Text) Text {
	switch c.Program {
	case "cat", "less", "more", "tee", "nl":
		return c.copy
	case "sort", "gsort", "tac", "shuf":
		return func(t Text) Text {
			t.shuffled = true
			return t
		}
	case "uniq":
		if c.hasOnly("") {
			return func(t Text) Text {
				t.shuffled = true
				return t
			}
		}
		return Text.rearranged
	case "head", "tail":
		return c.ends()
	case "cut":
		return c.cut()
	case "sed", "gsed":
		return c.sed()
	case "awk", "gawk", "mawk", "nawk":
		return c.awk()
	case "jq", "gojq", "jaq", "yq":
		return c.query()
	}
	if slices.Contains(rearrangers, c.Program) && !c.has("-y --side-by-side") {
		return Text.rearranged
	}
	return nil
}

func (c Call) copy(t Text) Text {
	switch {
	case c.Program == "nl" || c.Program == "cat" && len(c.Flags) > 0 && c.hasOnly("-n --number"):
		lines := t.lines()
		for i, line := range lines {
			lines[i] = join([]piece{plain(fmt.Sprintf("%6d", i+1)), line}, "\t")
		}
		return t.withLines(lines)
	case c.Program != "tee" && !c.hasOnly(""):
		return t.rearranged()
	}
	return t
}

// ends imitates head and tail.
func (c Call) ends() func(Text) Text {
	count := "10"
	for flag, values := range c.Flags {
		switch _, err := strconv.Atoi(flag[1:]); {
		case (flag == "--lines" || flag == "-n") && len(values) > 0:
			count = values[len(values)-1]
		case err == nil && len(c.Flags) == 1:
			count = flag[1:]
		case flag == "--bytes" || flag == "-c":
			return c.firstBytes(values)
		default:
			return Text.rearranged
		}
	}
	n, err := strconv.Atoi(count)
	if err != nil || n < 0 || c.Vague || slices.ContainsFunc(c.Operands, func(o string) bool { return strings.HasPrefix(o, "+") }) {
		return Text.rearranged
	}
	return func(t Text) Text {
		lines := t.lines()
		ordered := t.ordered()
		// In a longer text the cut falls elsewhere, so any line may come out first or last.
		t.shuffled = t.shuffled || t.shifted
		switch fromStart := count[0] == '+'; {
		case !ordered, c.Program == "tail" && fromStart && t.shifted:
			return t
		case c.Program == "head":
			lines = lines[:min(n, len(lines))]
		case fromStart:
			lines = lines[min(max(n-1, 0), len(lines)):]
		default:
			lines = lines[max(0, len(lines)-n):]
		}
		return t.withLines(lines)
	}
}

// firstBytes imitates head -c.
func (c Call) firstBytes(values []string) func(Text) Text {
	n, err := strconv.Atoi(strings.Join(values, " "))
	if c.Program != "head" || len(c.Flags) > 1 || c.Vague || err != nil || n < 0 {
		return nil
	}
	return func(t Text) Text {
		if !t.ordered() {
			return t.Scrambled()
		}
		if t.piece = t.slice(0, min(n, len(t.text))); t.shifted {
			return t.Scrambled() // the cut may come earlier
		}
		return t
	}
}

// eachLine returns a change that works on lines one by one.
func eachLine(change func(piece) []piece) func(Text) Text {
	return func(t Text) Text {
		if t.opaque {
			return t.Scrambled()
		}
		var lines []piece
		for _, line := range t.lines() {
			lines = append(lines, change(line)...)
		}
		return t.withLines(lines)
	}
}

func (c Call) cut() func(Text) Text {
	delimiter, lists := append(c.values("-d --delimiter"), "\t")[0], c.values("-f --fields")
	if !c.hasOnly("-d --delimiter -f --fields -s --only-delimited") || len(lists) != 1 || len(delimiter) != 1 || len(c.values("-d --delimiter")) > 1 {
		return nil
	}
	var ranges [][2]int
	for item := range strings.SplitSeq(lists[0], ",") {
		from, to, isRange := strings.Cut(item, "-")
		if strings.Trim(from+to, "0123456789") != "" {
			return nil
		}
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		if !isRange {
			last = first
		}
		ranges = append(ranges, [2]int{first, last})
	}
	return eachLine(func(line piece) []piece {
		fields := line.split(delimiter)
		if len(fields) == 1 && c.has("-s --only-delimited") {
			return nil
		} else if len(fields) == 1 {
			return fields
		}
		var kept []piece
		for i, field := range fields {
			if slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= i+1 && (r[1] == 0 || i+1 <= r[1]) }) {
				kept = append(kept, field)
			}
		}
		return []piece{join(kept, delimiter)}
	})
}
