package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// linesOf returns the lines that texts may hold.
func linesOf(texts []value.Value) []value.Value {
	var lines []value.Value
	for _, text := range texts {
		if text.Text == "" {
			continue
		}
		if text.Text = strings.TrimSuffix(text.Text, "\n"); strings.Count(text.Text, "\n") > maxCommands {
			text = text.Blur("…")
		}
		for _, line := range text.Split("\n") {
			if line.Has(value.Wild) {
				// The unknown part may hold line ends too.
				line = line.Blur(line.String())
				line.Many = true
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// readFrom returns the texts that read or mapfile may get.
func (c *command) readFrom(flags flagValues) []value.Value {
	fd := 0
	if flags.has('u') {
		var known bool
		if fd, known = number(flags['u']); !known || !c.isOpen(fd) {
			fd = anyDescriptor
		}
	}
	// Any line will do here, so it does not matter how many are left.
	s := *c.stream(fd)
	s.reader = nil
	peek := run{frame: c.frame, state: c.withStream(fd, &s)}
	texts, taint := peek.input(fd)
	c.taint = c.taint.Union(taint)
	c.consumeInput(fd)
	for i := range c.Env {
		c.Env[i].Exported = false
	}
	// With -d '' the items are parted by NULs, as only lists of names are.
	if flags.has('n') && c.Program == "read" || flags.has('N') || flags.has('d') && (!flags['d'].Is("") || !texts[0].Many) {
		return []value.Value{value.Unknown("…", value.Any).With(c.outputTaint())}
	}
	for i := range texts {
		texts[i] = texts[i].With(c.outputTaint())
	}
	return texts
}

func (c *command) read(args []value.Value) outcome {
	flags, names := c.readOptions(args, "adinNptu")
	fresh := !flags.has('u') && (c.ownsInput() || c.stream(0).reader == nil && c.loop == nil)
	texts := c.readFrom(flags)
	lines := linesOf(texts)
	if len(names) == 0 && !flags.has('a') {
		names = []value.Value{value.Of("REPLY")}
	}
	line := value.Value{}
	if len(lines) > 2*maxAlternatives {
		line = value.Cover("…", lines...)
	} else if len(lines) > 0 {
		line = c.oneOf("…", lines)
	}
	line = c.withAnyWords(line)
	if !flags.has('r') && strings.Contains(line.Text, `\`) {
		line = line.Blur("…")
	}
	before := c.state
	c.assignLine(line, flags, names)
	if flags.has('t') {
		c.state = c.join(c.state, before) // with a timeout of 0 it only looks
	}
	whole := !slices.ContainsFunc(texts, func(v value.Value) bool { return !strings.HasSuffix(v.Text, "\n") })
	if line.Has(value.Wild) || whole && fresh && texts[0].Known() {
		return either(c.state)
	}
	// At the end of the input it fails, and empties the variables.
	out, assigned := succeeds(c.state), c.assigned
	c.assignLine(value.Value{}, flags, names)
	if out.failed, c.assigned = c.state, assigned; !whole {
		out.failed = c.join(out.failed, out.ok)
	}
	return out
}

// withAnyWords picks whether a list that was printed on a line had one item.
// If not, the line has any number of words.
func (r *run) withAnyWords(line value.Value) value.Value {
	if !line.Many || !slices.ContainsFunc(line.Holes, func(h value.Hole) bool { return h.Spaced }) {
		return line
	}
	if i, chosen := r.choose(2); chosen && i == 0 {
		return line
	}
	return line.Blur(line.String())
}

// ownsInput reports whether the statement has a heredoc or here-string of its own.
func (r *run) ownsInput() bool {
	return r.stream(0).kind == StdinHeredoc && slices.ContainsFunc(r.stmt.Redirs, func(rd *syntax.Redirect) bool {
		return rd.N == nil && (rd.Op == syntax.Hdoc || rd.Op == syntax.DashHdoc || rd.Op == syntax.WordHdoc)
	})
}

func (c *command) assignLine(line value.Value, flags flagValues, names []value.Value) {
	if flags.has('a') {
		if c.plainName(flags['a'].Text, c.at) {
			c.setArray(flags['a'].Text, c.readFields(line, value.MaxLen), 0, c.at)
		}
		return
	}
	fields := c.readFields(line, len(names))
	for i, name := range names {
		v := value.Value{}
		if i < len(fields) {
			v = fields[i]
		} else if last := len(fields) - 1; last >= 0 && fields[last].Has(value.Wild) {
			v = fields[last]
		} else if last >= 0 && fields[last].IsGlob() {
			v = likeIt(fields[last], value.Empty, "…") // a wildcard may have printed more words
		}
		v.Many = false
		c.setNamed(name, v.Named("$"+name.String()))
	}
}

// readFields splits a line into at most n fields.
func (c *command) readFields(line value.Value, n int) []value.Value {
	ifs, _, set := c.setting("IFS")
	if !set {
		ifs = value.Of(defaultIFS)
	}
	blanks := strings.Map(func(r rune) rune {
		if strings.ContainsRune(defaultIFS, r) {
			return r
		}
		return -1
	}, ifs.Text)
	if !ifs.Known() || blanks != ifs.Text && (!line.Known() && n > 1 || blanks != "") || line.Has(value.Wild) {
		line = line.Blur("…")
		line.Many = true
		return []value.Value{line}
	}
	var fields []value.Value
	for line = line.TrimRight(blanks); line.Text != "" && c.spend(1); {
		line = line.From(len(line.Text) - len(strings.TrimLeft(line.Text, blanks)))
		i := strings.IndexAny(line.Text, ifs.Text)
		// The last field takes the rest, less a separator that only ends the line.
		if i < 0 || len(fields) == n-1 && i < len(line.Text)-1 {
			return append(fields, line)
		}
		var field value.Value
		field, line, _ = line.Cut(line.Text[i : i+1])
		fields = append(fields, field)
	}
	return fields
}

func (c *command) mapfile(args []value.Value) {
	flags, names := c.readOptions(args, "dnOsuCc")
	if flags.has('C') {
		c.notFollowed(c.at, "mapfile -C runs its callback as code; use a while read loop")
		c.evalText(flags['C'], c.at, c.Program, c.asDead())
	}
	name := "MAPFILE"
	if len(names) > 0 {
		name = names[0].Text
	}
	texts := c.readFrom(flags)
	lines := linesOf(texts)
	var attrs attributes
	if len(texts) > 1 || flags.has('n') || flags.has('s') || flags.has('O') {
		attrs = unordered
	}
	if flags.has('O') {
		lines = slices.Concat(c.binding(name).values, lines)
	}
	for i, line := range lines {
		lines[i] = c.withAnyWords(line)
		if lines[i].Many = line.Many; !flags.has('t') && !flags.has('d') {
			lines[i] = value.Concat(lines[i], value.Of("\n"))
		}
	}
	if c.plainName(name, c.at) {
		c.setArray(name, lines, attrs, c.at)
	}
}
