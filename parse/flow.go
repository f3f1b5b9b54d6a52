package parse

import (
	"slices"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/leak"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// A spring is a place where values that may be secret enter a request: a file
// that one command reads, say. They travel on as flows, in the taint of data.
type spring struct {
	springKey
	// ended is set once a filter has dropped its values, and escaped once they
	// have gone anywhere that is not followed.
	ended, escaped bool
}

type springKey struct {
	kind SecretKind
	name string
	// span and text identify the command.
	span Span
	text string
}

// A flow is what is left of a spring's text.
type flow struct {
	from *spring
	text leak.Text
}

// secretFlows holds what an analyzer knows about secrets.
type secretFlows struct {
	files   *leak.Files
	springs map[springKey]*spring
	ids     map[flow]int32
	// opened lists the springs of each command.
	opened map[*Command][]*spring
}

// secretOutput is what a command that is being worked out has to do with secrets.
type secretOutput struct {
	// sifted is set once carries lists all the flows in its standard output.
	sifted  bool
	carries []flow
	// tracing is set when the shell prints the command before it runs.
	tracing bool
	// These count the paths that come from redirects, which are listed first.
	redirectedReads, redirectedWrites int
}

// maxFlows bounds the memory of a request's flows. Later ones lose their detail.
const maxFlows = 256

func (a *analyzer) examined() *leak.Files {
	if a.secrets.files == nil {
		a.secrets.files = leak.NewFiles(a.disk, a.opts.Home)
	}
	return a.secrets.files
}

// spring returns the command's spring of a kind and name.
func (c *command) spring(kind SecretKind, name string) *spring {
	if c.secrets.springs == nil {
		c.secrets.springs, c.secrets.ids, c.secrets.opened = map[springKey]*spring{}, map[flow]int32{}, map[*Command][]*spring{}
	}
	key := springKey{kind, name, c.Span, c.Text}
	if c.secrets.springs[key] == nil {
		c.secrets.springs[key] = &spring{springKey: key}
	}
	c.secrets.opened[c.Command] = append(c.secrets.opened[c.Command], c.secrets.springs[key])
	return c.secrets.springs[key]
}

func (a *analyzer) taintOfFlows(flows []flow) (taint value.Taint) {
	for _, f := range flows {
		if _, seen := a.secrets.ids[f]; !seen && len(a.secrets.ids) >= maxFlows {
			f.text = f.text.Scrambled()
		}
		id, seen := a.secrets.ids[f]
		if !seen {
			id = int32(len(a.provenance.sources)) // maxWork bounds the count
			a.provenance.sources, a.secrets.ids[f] = append(a.provenance.sources, dataSource{flow: &f}), id
		}
		taint = taint.Union(value.Taint{id})
	}
	return taint
}

func (a *analyzer) flowsIn(taint value.Taint) (flows []flow) {
	for _, id := range taint {
		if f := a.provenance.sources[id].flow; f != nil {
			flows = append(flows, *f)
		}
	}
	return flows
}

// carried gives the taint of a command's output the flows that are really in it.
func (c *command) carried(taint value.Taint) value.Taint {
	if c.followEcho(); !c.sifted || len(c.secrets.ids)+len(c.carries) == 0 {
		return taint
	}
	others := slices.DeleteFunc(slices.Clone(taint), func(id int32) bool { return c.provenance.sources[id].flow != nil })
	return others.Union(c.taintOfFlows(c.carries))
}

// followEcho finds what echo and printf print of variables and substitutions.
func (c *command) followEcho() {
	if c.sifted || c.Program != "echo" && c.Program != "printf" || c.Family == "function" {
		return
	}
	c.sifted = true
	for _, f := range c.flowsIn(c.expanded) {
		c.carries = append(c.carries, flow{f.from, f.text.Scrambled()})
	}
	c.carries = append(c.carries, c.variableFlows(c.provenance.variables(c.expanded))...)
}

// variableFlows returns a flow for each variable that is a secret by its value or its name.
func (c *command) variableFlows(names []string) (flows []flow) {
	for _, name := range names {
		if text, _ := c.getenv(name); leak.HoldsToken(text) && !leak.IsSecretVariable(name) {
			flows = append(flows, flow{c.spring(SecretVariable, "$"+name), leak.Secret()})
		} else if leak.IsSecretVariable(name) {
			flows = append(flows, flow{c.spring(SecretVariable, "$"+name), leak.Unread()})
		}
	}
	return flows
}

// settleFlows notes where the secrets that reached a finished command have gone.
func (c *command) settleFlows() {
	c.followEcho()
	c.noteTrace()
	c.noteMask()
	if len(c.secrets.springs) > 0 {
		lost := c.expanded
		if !c.sifted && c.Program != "" && !c.does(spec.Wraps) || c.Program == "xargs" {
			lost = lost.Union(c.taint).Union(c.inputTaint(0))
		}
		for _, f := range c.flowsIn(lost) {
			f.from.escaped = true
		}
	}
	for _, f := range c.carries {
		c.settle(f)
	}
	c.Reveals, c.Conceals = orEmpty(c.Reveals), orEmpty(c.Conceals)
}

func (c *command) settle(f flow) {
	out := c.stream(1).kind
	shown := out == StdinInherited || c.Program == "tee" && slices.ContainsFunc(c.Writes, c.leadsToCaller)
	if shown && f.text.HasSecret() {
		c.reveal(f.from.kind, f.from.name, f.text.Maskable())
	}
	if out != StdinPipe || c.Program == "tee" {
		f.from.escaped = true
	}
}

func (c *command) leadsToCaller(p Path) bool {
	fd, isDescriptor := descriptorIn(p.Path)
	return p.Path == "/dev/tty" || isDescriptor && c.stream(fd).kind == StdinInherited
}

// reveal lists a secret that leaves. At the exec gate, where output goes is not known.
func (c *command) reveal(kind SecretKind, source string, maskable bool) {
	const most = 16
	exposure := Exposure{kind, source, maskable}
	if c.opts.Executable == "" && (len(c.Reveals) < most || !maskable && c.Reveals[len(c.Reveals)-1].Maskable) {
		c.Reveals = addNew(c.Reveals, exposure)
	}
}

// noteConcealed lists the springs whose values went nowhere, once the whole request is followed.
func (a *analyzer) noteConcealed(c *Command) {
	for _, s := range a.secrets.opened[c] {
		if s.ended && !s.escaped && !slices.Contains(c.Conceals, s.name) {
			c.Conceals = append(c.Conceals, s.name)
		}
	}
}
