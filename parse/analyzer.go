package parse

import (
	"cmp"
	"context"
	"hash/maphash"
	"reflect"
	"slices"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/source"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// The limits on a request.
const (
	maxText     = 1 << 20
	maxCommands = 10_000
	// maxWork bounds time and memory. A unit is about one command followed, one
	// path resolved or bytesPerUnit bytes of text produced.
	maxWork      = 250_000
	bytesPerUnit = 64
	maxUnknowns  = 64
)

// An analyzer holds what one call of Text or Argv has found so far.
type analyzer struct {
	ctx     context.Context
	request string
	opts    Options
	specs   *spec.Set
	disk    *disk.View
	zones   *zoneMap
	// resolvedZones is set if zones is this call's own work.
	resolvedZones bool
	// plainDir is the directory that was last found to hold no link in its path.
	plainDir string
	// dir is opts.Dir, located.
	dir Path
	// metZsh is set once there is text that zsh may run, and asZsh while such
	// text is read as zsh reads it.
	metZsh, asZsh bool
	// tookDefault is set once ${name:-word} is read as its default alone, which doubtsDefaults prevents.
	tookDefault, doubtsDefaults bool
	// standIns holds those defaults whose variable is not named for them.
	standIns []standIn
	// doubted lists the variables whose default is not read alone, though others' are.
	doubted []string

	// commands is in the order of starting; a repeat leaves a nil behind.
	commands []*Command
	recorded map[uint64][]*Command
	count    int
	seed     maphash.Seed
	unknowns []Unknown
	bound    []File

	provenance provenance
	secrets    secretFlows
	programs   map[programKey]source.Program
	// numbers gives substitutions and temporary files stable names.
	numbers map[syntax.Node]int
	// globbing holds every glob option that was ever turned on.
	globbing globOptions
	// opened lists the files that were read, and racing the scripts that may
	// still be running while later commands write.
	opened []string
	racing map[string]bool
	// outdated holds the files that programs have rewritten for their own use.
	outdated map[string]bool
	// fifos holds the FIFOs that the request makes.
	fifos map[string]bool
	// vagueWrites holds the keys of files whose names are patterns.
	vagueWrites []string
	// protected is set once something may have been made to refuse changes, as
	// by chmod, set -C or readonly -f.
	protected bool
	// called holds the bodies of the functions that were followed.
	called map[*syntax.Stmt]bool
	// plainTasks holds the task runners whose bodies do no more than their facts say.
	plainTasks map[*Command]bool

	inventory inventory
	histories [2]history

	work, workLimit, commandLimit int
	// scriptWork is the work spent on scripts on disk.
	scriptWork int
	// unread counts the times that code on disk was not read to its end.
	unread int
	// err stops the analysis.
	err error
}

func newAnalyzer(ctx context.Context, text string, opts Options) *analyzer {
	a := &analyzer{
		ctx: ctx, request: text, opts: opts, specs: opts.Specs.specs(), seed: maphash.MakeSeed(),
		workLimit: maxWork, commandLimit: maxCommands,
	}
	if opts.Remote == "" {
		a.disk = disk.New(opts.Root, opts.Absent)
	}
	return a
}

// start returns the frame and the state in which the request begins.
func (a *analyzer) start() (*frame, state) {
	f := &frame{analyzer: a, src: &script{text: a.request, verbatim: true, indirect: a.opts.Indirect}}
	st := state{reach: live, dirs: []value.Value{value.Of(a.opts.Dir)}}
	if a.opts.Dir == "" || a.opts.Dir[0] != '/' {
		st.dirs[0] = value.Unknown("$PWD", value.Any)
	}
	if a.opts.Remote != "" {
		st.options |= unreadCode
	}
	if a.opts.Stdin != nil {
		st = st.withStream(0, &stream{kind: StdinRequest, texts: []value.Value{fromBytes(*a.opts.Stdin)}})
	}
	return f, st
}

// spend accounts for work, and reports whether the analysis may go on.
func (a *analyzer) spend(units int) bool {
	const checkEvery = 1024
	before := a.work
	a.work += units
	switch {
	case a.err != nil:
	case a.work > a.workLimit:
		a.err = &LimitError{What: "the number of steps needed to follow the command", Limit: maxWork}
	case before/checkEvery != a.work/checkEvery:
		a.err = a.ctx.Err()
	}
	return a.err == nil
}

func (a *analyzer) spendOn(text string) bool { return a.spend(len(text) / bytesPerUnit) }

func (a *analyzer) exceed(what string, limit int) {
	if a.err == nil {
		a.err = &LimitError{What: what, Limit: limit}
	}
}

// record puts a finished command in its slot, unless it is already listed.
func (a *analyzer) record(slot int, c *Command) {
	var h maphash.Hash
	h.SetSeed(a.seed)
	maphash.WriteComparable(&h, c.Span)
	size := 0
	for _, texts := range [][]string{{c.Text, c.Dir.Path}, c.Args} {
		for _, text := range texts {
			_, _ = h.WriteString(text)
			size += len(text) + 8
		}
	}
	key := h.Sum64()
	a.spend(size/bytesPerUnit + len(a.recorded[key]))
	for _, other := range a.recorded[key] {
		if reflect.DeepEqual(c, other) {
			return
		}
	}
	if a.recorded == nil {
		a.recorded = map[uint64][]*Command{}
	}
	a.recorded[key] = append(a.recorded[key], c)
	a.commands[slot] = c
	if a.count++; a.count > a.commandLimit {
		a.exceed("the number of commands after expansion", maxCommands)
	}
}

// bind lists a file whose content decides what the request does.
func (a *analyzer) bind(file File) {
	a.spend(len(a.bound) / bytesPerUnit)
	for i, other := range a.bound {
		if other.Path == file.Path && other.Role == file.Role {
			a.bound[i].SHA256 = cmp.Or(other.SHA256, file.SHA256)
			return
		}
	}
	a.bound = append(a.bound, file)
}

// number returns a small number that belongs to the node alone.
func (a *analyzer) number(n syntax.Node) int {
	if a.numbers == nil {
		a.numbers = map[syntax.Node]int{}
	}
	if _, seen := a.numbers[n]; !seen {
		a.numbers[n] = len(a.numbers)
	}
	return a.numbers[n]
}

func (a *analyzer) facts() Facts {
	commands := slices.DeleteFunc(a.commands, func(c *Command) bool { return c == nil })
	settleCollisions(commands)
	slices.SortStableFunc(commands, func(x, y *Command) int { return cmp.Compare(x.Span.Start, y.Span.Start) })
	facts := Facts{Commands: make([]Command, len(commands)), Unknowns: orEmpty(a.unknowns), Files: orEmpty(a.bound), Dir: a.dir}
	for i, c := range commands {
		a.noteConcealed(c)
		facts.Commands[i] = *c
		facts.ExpandsCredential = facts.ExpandsCredential || slices.ContainsFunc(c.Expands, a.inheritsCredential)
	}
	a.passZonesOn(facts.Commands)
	facts.Inherited = a.inheritedIn(facts)
	return facts
}

// mark adds a key to a set, which may be nil.
func mark[K comparable](set map[K]bool, key K) map[K]bool {
	if set == nil {
		set = map[K]bool{}
	}
	set[key] = true
	return set
}

// orEmpty keeps null out of the JSON form.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// addNew returns list with those of items that it lacks. It never writes to
// list's array, which others may share.
func addNew[T comparable](list []T, items ...T) []T {
	list = slices.Clip(list)
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
