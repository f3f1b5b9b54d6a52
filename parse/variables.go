package parse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// Names that no script can spell hold the parts of the shell's state that
// behave like variables.
const (
	positionalName = "@"
	zeroName       = "0"
	dirStackName   = " dirs"
	// shadowPrefix starts the name under which a local hides the outer variable.
	shadowPrefix = " outer "
)

// A variable lists the bindings that a name may have.
type variable struct{ bindings []binding }

// A binding is one possible content of a variable. It is unset if it has no
// values; a scalar has one.
type binding struct {
	values []value.Value
	attrs  attributes
}

type attributes uint16

const (
	exported attributes = 1 << iota
	readonly
	integer
	recased // declare -l, -u or -c changes what is assigned
	array
	associative // subscripts are strings
	unordered   // the values' positions do not tell their subscripts
	// absent marks a variable that the environment lacks. The program that runs
	// the command may have another environment, so it is empty or unknown.
	absent
	// notShadowed marks a path on which a function did not make the local.
	notShadowed
)

func scalar(v value.Value, attrs attributes) binding { return binding{[]value.Value{v}, attrs} }

func only(b binding) *variable { return &variable{[]binding{b}} }

func (b binding) has(attrs attributes) bool { return b.attrs&attrs != 0 }

func (b binding) equal(c binding) bool {
	return b.attrs == c.attrs && slices.EqualFunc(b.values, c.values, value.Value.Equal)
}

// countable reports whether each value is one element, in its place.
func (b binding) countable() bool {
	return !b.has(unordered) && !slices.ContainsFunc(b.values, func(v value.Value) bool { return v.Many })
}

// merge returns v itself if it already covers other.
func (v *variable) merge(name string, other *variable, keep int) *variable {
	bindings := slices.Clip(v.bindings)
	for _, b := range other.bindings {
		if !slices.ContainsFunc(bindings, b.equal) {
			bindings = append(bindings, b)
		}
	}
	if len(bindings) > len(v.bindings) && len(bindings) > keep {
		bindings = []binding{cover(name, bindings)}
	}
	if slices.EqualFunc(bindings, v.bindings, binding.equal) {
		return v
	}
	return &variable{bindings}
}

// cover returns one binding that stands for all of bindings.
func cover(name string, bindings []binding) binding {
	var values []value.Value
	some, all := attributes(0), ^attributes(0)
	for _, b := range bindings {
		values = append(values, b.values...)
		some, all = some|b.attrs, all&b.attrs
		switch {
		case b.has(absent):
			values = append(values, inheritedHole(name))
		case len(b.values) == 0:
			values = append(values, value.Value{})
		case len(b.values) > 1:
			some |= unordered
		}
	}
	v := value.Cover("$"+name, values...)
	if (some^all)&readonly != 0 {
		some |= recased // an assignment may or may not take
	}
	const certain = readonly | associative
	attrs := some&^(certain|absent) | all&certain
	v.Many = v.Many || attrs&unordered != 0 || name == positionalName
	return scalar(v, attrs)
}

// lookup returns the bindings that a name may have.
func (a *analyzer) lookup(st state, name string) *variable {
	if v := st.vars.Get(name); v != nil {
		return v
	}
	return a.initial(st, name)
}

// binding picks one of the variable's bindings, and holds the state to it.
func (r *run) binding(name string) binding {
	bindings := r.lookup(r.state, name).bindings
	b := bindings[0]
	if len(bindings) > 1 {
		i, ok := r.choose(len(bindings))
		if !ok {
			return cover(name, bindings)
		}
		b = bindings[i]
		r.vars = r.vars.With(name, only(b))
	}
	if b.has(absent) {
		b = r.settleAbsent(name, b)
	}
	return b
}

// settleAbsent picks between the two readings of a variable that the
// environment lacks. One choice serves all such variables of a command.
func (r *run) settleAbsent(name string, b binding) binding {
	const asEmpty, asUnknown = 1, 2
	if r.unsetAs == 0 {
		r.unsetAs = asUnknown
		if i, ok := r.choose(2); ok && i == 0 {
			r.unsetAs = asEmpty
		}
	}
	b.attrs &^= absent
	if r.unsetAs == asUnknown || r.has(unreadCode) {
		b.values = []value.Value{inheritedHole(name).With(r.provenance.ofVariable(name))}
	}
	r.vars = r.vars.With(name, only(b))
	return b
}

// get returns a scalar's value, which is empty if it is unset.
func (r *run) get(name string) value.Value {
	if b := r.binding(name); len(b.values) > 0 {
		return b.values[0]
	}
	return value.Value{}
}

// setting returns a variable that steers the shell or a program. Unlike get,
// it takes one that the environment lacks to be unset.
func (r *run) setting(name string) (v value.Value, attrs attributes, set bool) {
	if bindings := r.lookup(r.state, name).bindings; len(bindings) == 1 && len(bindings[0].values) == 0 {
		return value.Value{}, 0, false
	}
	b := r.binding(name)
	if len(b.values) == 0 {
		return value.Value{}, 0, false
	}
	return b.values[0], b.attrs, true
}

// update replaces each of a variable's bindings, without choosing among them.
func (r *run) update(name string, change func(binding) binding) {
	var bindings []binding
	for _, b := range r.lookup(r.state, name).bindings {
		if b = change(b); !slices.ContainsFunc(bindings, b.equal) {
			bindings = append(bindings, b)
		}
	}
	r.vars = r.vars.With(name, &variable{bindings})
}

// attributesOf returns the attributes that the variable may have.
func (r *run) attributesOf(name string) attributes {
	var attrs attributes
	for _, b := range r.lookup(r.state, name).bindings {
		attrs |= b.attrs
	}
	return attrs
}

// set assigns a scalar. Bash keeps an array's other elements, and zsh does not.
func (r *run) set(name string, v value.Value, at extent) {
	r.store(name, v, at, func(b binding, v value.Value) binding {
		switch {
		case r.inZsh():
			b = scalar(v, b.attrs&^(array|unordered|associative))
		case b.has(unordered):
			b.values = append(slices.Clip(b.values), v)
		default:
			b.values = append([]value.Value{v}, b.values[min(len(b.values), 1):]...)
		}
		return b
	})
}

// setArray assigns all of an array's elements.
func (r *run) setArray(name string, values []value.Value, attrs attributes, at extent) {
	joined := value.Join(values, " ")
	r.store(name, joined, at, func(b binding, stored value.Value) binding {
		b.values, b.attrs = values, b.attrs&^unordered|attrs|array
		if !stored.Equal(joined) {
			stored.Many = true
			b.values = []value.Value{stored}
		}
		return b
	})
}

// store does what every assignment has in common; put places the value.
func (r *run) store(name string, v value.Value, at extent, put func(binding, value.Value) binding) {
	if !r.spendOn(v.Text) || !r.spend(1+len(r.assigned)/bytesPerUnit) {
		return
	}
	r.checkSpecial(name, v, at)
	attrs := r.attributesOf(name)
	if attrs&readonly != 0 {
		r.notFollowed(at, name+" is read-only, so bash may abandon the commands around this; use another name")
	}
	if attrs&integer != 0 {
		r.evaluate(v, at)
		if _, isNumber := number(v); !isNumber {
			v = value.Unknown("$"+name, value.Number).With(v.Taint)
		}
	}
	if attrs&recased != 0 {
		v = v.Blur("$" + name)
	}
	if !isDynamic(name) {
		r.update(name, func(b binding) binding {
			if b.has(readonly) {
				return b
			}
			if b.attrs &^= absent; r.has(allexport) {
				b.attrs |= exported
			}
			return put(b, v)
		})
	}
	r.assigned = append(r.assigned, Variable{
		Name: name, Value: v.String(), Known: v.Known(), Exported: attrs&exported != 0 || r.has(allexport),
	})
	if r.inZsh() {
		r.storedInZsh(name, at)
	}
}

// checkSpecial reports assignments that change how bash reads later commands.
func (r *run) checkSpecial(name string, v value.Value, at extent) {
	switch name {
	case "PS4":
		if !v.Known() || strings.ContainsAny(v.Text, "$`\\") {
			r.notFollowed(at, "bash expands PS4 before each traced command; give it plain text")
		}
	case "BASH_ALIASES", "BASH_CMDS", "BASH_COMPAT", "BASH_ARGV0", "EXECIGNORE", "POSIXLY_CORRECT", "DIRSTACK", "FUNCNEST":
		r.notFollowed(at, name+" changes what later commands mean; leave it alone")
	case "GLOBIGNORE":
		r.globbing |= dotglob
	}
}

// unset removes a variable.
func (r *run) unset(name string) {
	r.update(name, func(b binding) binding {
		if b.has(readonly) {
			return b
		}
		return binding{}
	})
}

// makeLocal hides the variable until the current function returns. The outer
// one waits in the state, so that it follows the same branches.
func (r *run) makeLocal(name string) {
	shadow := r.call.shadowName(name)
	saved := r.lookup(r.state, shadow)
	if !slices.ContainsFunc(saved.bindings, func(b binding) bool { return b.has(notShadowed) }) {
		return
	}
	r.call.locals = addNew(r.call.locals, name)
	r.vars = r.vars.With(shadow, r.lookup(r.state, name).overlay(saved))
	r.update(name, func(b binding) binding {
		if b.has(readonly) {
			return b
		}
		return binding{attrs: b.attrs & exported}
	})
}

// overlay returns the saved bindings, and v's where none was saved.
func (v *variable) overlay(saved *variable) *variable {
	var result variable
	for _, b := range saved.bindings {
		if b.has(notShadowed) {
			result.bindings = append(result.bindings, v.bindings...)
		}
		// A binding that covers several paths has the mark and values too.
		if !b.has(notShadowed) || len(b.values) > 0 {
			result.bindings = append(result.bindings, binding{b.values, b.attrs &^ notShadowed})
		}
	}
	return &result
}

// number returns the integer that a value is known to be.
func number(v value.Value) (int, bool) {
	n, err := strconv.Atoi(v.Text)
	// A leading zero makes it octal.
	return n, err == nil && strconv.Itoa(n) == v.Text
}
