package parse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/source"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// maxDescriptors bounds the open descriptors that are told apart.
const maxDescriptors = 64

// redirect applies redirects to the state and lists them in the command. It
// reports whether one may fail, in which case the command does not run.
func (c *command) redirect(redirects []*syntax.Redirect) (mayFail bool) {
	taken := c.pipedFDs(redirects)
	for _, rd := range redirects {
		to, fds, sure := c.open(rd)
		mayFail = mayFail || !sure
		if rd.N != nil {
			fds = []int{c.descriptorFor(rd.N)}
		}
		for _, fd := range fds {
			if fd == anyDescriptor && c.isOpen(fd) {
				to = c.stream(fd).merge(to)
			}
			if slices.Contains(taken, fd) && c.inZsh() {
				c.state = c.withStream(fd, multio(fd, c.stream(fd), to))
			} else {
				c.state, taken = c.withStream(fd, to), append(taken, fd)
			}
		}
		if len(c.streams) > maxDescriptors {
			c.exceed("the number of open descriptors", maxDescriptors)
		}
		if !c.spend(2) {
			break
		}
	}
	return mayFail
}

func (c *command) descriptorFor(n *syntax.Lit) int {
	if fd, err := strconv.Atoi(n.Value); err == nil {
		return fd
	}
	if name := strings.Trim(n.Value, "{}"); c.plainName(name, c.src.extentOf(n)) {
		c.set(name, value.Unknown("$"+name, value.Number), c.src.extentOf(n))
	}
	return anyDescriptor
}

// open returns a redirect's stream, the descriptors that it applies to by
// default, and whether it is sure to work.
func (c *command) open(rd *syntax.Redirect) (to *stream, fds []int, sure bool) {
	switch rd.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return c.document(c.heredoc(rd)), []int{0}, true
	case syntax.WordHdoc:
		return c.document(value.Concat(c.text(rd.Word), value.Of("\n"))), []int{0}, true
	case syntax.RdrIn, syntax.RdrInOut, syntax.DplIn:
		fds = []int{0}
	case syntax.RdrAll, syntax.AppAll, syntax.RdrAllClob, syntax.AppAllClob:
		fds = []int{1, 2}
	default:
		fds = []int{1}
	}
	targets := c.redirectTargets(rd.Word)
	target := targets[0]
	if rd.Op == syntax.DplIn || rd.Op == syntax.DplOut {
		if to, sure, isDescriptor := c.duplicate(target); isDescriptor {
			return to, fds, sure
		}
		if rd.Op == syntax.DplOut {
			fds = []int{1, 2}
		}
	}
	if to := c.connect(target, rd.Op); to != nil {
		return to, fds, false
	}
	to = c.openFile(target, rd)
	for _, more := range targets[1:] {
		to = multio(fds[0], to, c.openFile(more, rd))
	}
	return to, fds, to.kind == StdinClosed
}

// redirectTargets returns one target, or in zsh as many as the word makes.
func (c *command) redirectTargets(w *syntax.Word) []value.Value {
	words := c.words([]*syntax.Word{w})
	if len(words) == 1 || len(words) > 1 && c.inZsh() {
		return valuesOf(words)
	}
	// Bash refuses this, but a plain sh takes the text unsplit.
	return []value.Value{value.Join(valuesOf(words), " ")}
}

func (c *command) document(text value.Value) *stream {
	c.expanded = c.expanded.Union(text.Taint)
	return &stream{kind: StdinHeredoc, texts: []value.Value{text}}
}

func (r *run) heredoc(rd *syntax.Redirect) value.Value {
	if rd.Hdoc == nil {
		return value.Value{}
	}
	_, literal, _ := source.Delimiter(rd.Word)
	b := builder{run: r}
	b.eachPart(rd.Hdoc.Parts, true, func(i int, part syntax.WordPart) {
		lit, isText := part.(*syntax.Lit)
		if !r.spend(2) || !isText {
			b.addPart(part, true)
			return
		}
		text := lit.Value
		if rd.Op == syntax.DashHdoc {
			text = stripTabs(text, i == 0)
		}
		if !literal {
			text = unescape(text, "$`\\")
		}
		b.addQuoted(r.src.literal(text))
	})
	return b.concatenated()
}

func stripTabs(text string, atLineStart bool) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		if i > 0 || atLineStart {
			lines[i] = strings.TrimLeft(lines[i], "\t")
		}
	}
	return strings.Join(lines, "\n")
}

// duplicate handles the target of >& or <& if it is a descriptor.
func (c *command) duplicate(target value.Value) (to *stream, sure, isDescriptor bool) {
	if target.Is("-") {
		return &stream{kind: StdinClosed}, true, true
	}
	fd, err := strconv.Atoi(strings.TrimSuffix(target.Text, "-"))
	if err == nil && (fd <= 2 || c.isOpen(fd) || !c.isOpen(anyDescriptor)) {
		return c.stream(fd), fd <= 2 || c.isOpen(fd), true
	}
	if err != nil && (target.Known() || target.Traits() != value.Number) {
		return nil, false, false
	}
	to = &stream{kind: StdinPipe, texts: []value.Value{value.Unknown("(input)", value.Any)}}
	for _, d := range c.streams {
		to = to.merge(d.stream)
	}
	return to, false, true
}

// connect handles the paths that bash turns into network connections.
func (c *command) connect(target value.Value, op syntax.RedirOperator) *stream {
	if !strings.HasPrefix(target.Text, "/dev/tcp/") && !strings.HasPrefix(target.Text, "/dev/udp/") {
		return nil
	}
	host, _, _ := target.From(len("/dev/tcp/")).Cut("/")
	c.addEffects(spec.Network)
	c.Hosts = addNew(c.Hosts, strings.ToLower(host.Shape()))
	if c.taint = c.taint.Union(target.Taint); op != syntax.RdrIn {
		c.addEffects(spec.Uploads)
	}
	origin := Origin{Effects: []string{string(spec.Network), string(spec.Downloads)}, Reads: []Path{}}
	return &stream{kind: StdinNetwork, hosts: []string{strings.ToLower(host.Shape())}, taint: c.provenance.ofCommand(origin)}
}

func (c *command) openFile(target value.Value, rd *syntax.Redirect) *stream {
	paths := c.paths(target, true)
	if paths[0].Zone == ZoneUnknown {
		c.unknown(UnknownRedirect, target, "the target of the redirect cannot be known; name the file")
	}
	reads, writes := rd.Op == syntax.RdrIn || rd.Op == syntax.RdrInOut || rd.Op == syntax.DplIn, rd.Op != syntax.RdrIn && rd.Op != syntax.DplIn
	if reads {
		c.Reads = append(c.Reads, paths...)
	}
	if writes {
		c.weighOutput(paths, strings.Contains(rd.Op.String(), ">>") || rd.Op == syntax.RdrInOut)
		c.Writes = append(c.Writes, paths...)
	}
	if fd, ok := descriptorIn(paths[0].Path); ok {
		return c.stream(fd)
	}
	if paths[0].Path == "/dev/null" {
		return &stream{kind: StdinClosed}
	}
	to := &stream{kind: StdinFile}
	if paths[0].Path == "/dev/tty" {
		to.kind = StdinInherited
	}
	for _, p := range paths[:min(len(paths), maxAlternatives)] {
		if p.Zone != ZoneStream {
			to.files = append(to.files, c.fileKey(p.Path))
		}
		if reads {
			to.taint = to.taint.Union(c.taintOf(p))
			c.opened = append(c.opened, c.fileKey(p.Path))
		}
		if writes {
			c.written(p, c.opening(p, strings.Contains(rd.Op.String(), ">>")))
		}
		if rd.Op == syntax.RdrInOut {
			c.written(p, func(f *file) { f.edited = true })
		}
	}
	if reads {
		to.taint = to.taint.Union(c.provenance.ofCommand(Origin{Effects: []string{}, Reads: paths})).Union(c.redirectedFlows(paths))
	}
	return to
}

// opening returns what opening a file for writing does to it. What was on
// disk stays possible, since the file may be read-only.
func (c *command) opening(p Path, appends bool) func(*file) {
	return func(f *file) {
		if appends {
			f.edited = f.edited || len(f.copies) > 0 || f.original && c.stat(p.Path).Kind != disk.Missing
			return
		}
		if c.protected {
			f.edited = f.edited || len(f.contents)+len(f.copies) > 0
			f.taint = f.taint.Union(value.TaintOf(f.contents))
		} else {
			f.copies, f.edited, f.taint = nil, false, nil
		}
		f.contents = []value.Value{{}}
	}
}

// wireNetwork gives the command the effects of connections that it inherits.
func (c *command) wireNetwork() {
	in, out := c.stream(0), c.stream(1)
	if in.kind != StdinNetwork && out.kind != StdinNetwork {
		return
	}
	c.addEffects(spec.Network)
	c.Hosts = addNew(addNew(c.Hosts, in.hosts...), out.hosts...)
	if out.kind == StdinNetwork {
		c.addEffects(spec.Uploads)
	}
	if in.kind == StdinNetwork {
		c.addEffects(spec.Downloads)
	}
}
