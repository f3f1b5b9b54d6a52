package leak

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxPrinted is how much a request examines of the files that it prints, past the everyday bounds.
	maxPrinted = 16 << 20
	// endSize is how much of a large file's start or end is examined for head or tail.
	endSize = 256 << 10
)

// Printed is [Files.Text] for a file that call prints from. It goes past the everyday bounds,
// and reports false if even so some of the text that may be printed was not examined.
func (f *Files) Printed(file string, call Call) (t Text, examined bool) {
	t = f.Text(file)
	if _, seen := f.texts[file]; seen {
		return t, true
	}
	if lines, ok := call.endLines(); ok {
		if end, size := f.disk.End(file, endSize, call.Program == "tail"); size > endSize && bytes.Count(end, []byte("\n")) >= lines && f.printed < maxPrinted {
			f.printed += len(end)
			return OfFile(file, f.home, end), true
		}
	}
	content, whole := f.disk.Small(file, maxPrinted-f.printed)
	if !whole {
		// What cannot be opened is not printed either, and an archive or image shows no text.
		start, _ := f.disk.End(file, 512, false)
		return Text{}, len(start) == 0 || bytes.IndexByte(start, 0) >= 0 && classOf(file, f.home) < personalFile
	}
	// Following a large text through filters is slow, and only worth it for a secret.
	if t = OfFile(file, f.home, content); !t.HasSecret() && len(content) > maxNamedSize {
		t = t.Scrambled()
	}
	f.texts[file], f.printed = t, f.printed+len(content)
	return t, true
}

// endLines says how many line ends a file's first or last endSize bytes need, to hold all that the call prints.
// It reports false if the call may print more than such an end.
func (c Call) endLines() (lines int, ok bool) {
	if c.Program != "head" && c.Program != "tail" || c.Vague {
		return 0, false
	}
	counted := false
	for flag, values := range c.Flags {
		count := flag[1:]
		switch flag {
		case "-f", "-F", "--follow", "-q", "--quiet", "-v", "--verbose":
			continue
		case "-n", "--lines", "-c", "--bytes":
			count = strings.Join(values, " ")
		}
		n, err := strconv.ParseUint(count, 10, 31)
		inBytes := flag == "-c" || flag == "--bytes"
		// The other half shows a secret that the count cuts through.
		if err != nil || inBytes && n > endSize/2 {
			return 0, false
		}
		if counted = true; !inBytes {
			lines = max(lines, int(n)+1)
		}
	}
	if !counted {
		lines = 10 + 1
	}
	startsAt := func(operand string) bool { return strings.HasPrefix(operand, "+") }
	return lines, !slices.ContainsFunc(c.Operands, startsAt)
}
