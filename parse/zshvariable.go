package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// tiedTo returns the variable that zsh keeps in step with an array, or "".
func tiedTo(name string) string {
	switch name {
	case "path", "cdpath", "fpath", "manpath", "mailpath", "module_path":
		return strings.ToUpper(name)
	}
	return ""
}

// zshBinding is binding, with the variables that zsh provides or lacks.
func (r *run) zshBinding(name string) binding {
	switch {
	case tiedTo(name) != "":
		joined, _, set := r.setting(tiedTo(name))
		if !set {
			return binding{attrs: array}
		}
		dirs := joined.Split(":")
		for i := range dirs {
			dirs[i].Many = dirs[i].Has(value.Wild)
		}
		return binding{dirs, array}
	case name == "argv", name == positionalName:
		return binding{r.binding(positionalName).values, array}
	case name == zeroName && r.call.inFunction():
		return scalar(value.Unknown("$0", value.Letters), 0)
	case name == zeroName && r.call != nil && !r.call.isProcess:
		return r.binding("BASH_SOURCE")
	case name == zeroName && r.vars.Get(name) == nil:
		return scalar(value.Of("zsh"), 0)
	case name == "BASH_SOURCE", name == "BASH_VERSION", name == "BASH_REMATCH":
		return binding{}
	}
	return r.binding(name)
}

// storedInZsh carries out what zsh does once a variable has been set.
func (r *run) storedInZsh(name string, at extent) {
	steers := false
	switch name {
	case "NULLCMD", "READNULLCMD", "ARGV0", "STTY", "TMPPREFIX", "histchars", "HISTCHARS", "dirstack",
		"chpwd_functions", "zshexit_functions", "zsh_directory_name_functions", "precmd_functions", "preexec_functions":
		steers = true
	case "commands", "functions", "aliases", "galiases", "saliases", "options", "nameddirs", "mapfile", "fpath", "module_path":
		// Plain text is refused by these tables, and loads nothing by itself.
		steers = r.attributesOf(name)&(array|unordered) != 0
	case "argv":
		r.vars = r.vars.With(positionalName, only(binding{values: r.binding(name).values}))
	}
	if steers {
		r.notFollowed(at, "in zsh, "+name+" changes what later commands mean; use another name")
	}
	if tied := tiedTo(name); tied != "" {
		dirs := value.Join(r.binding(name).values, ":")
		dirs.Many = false
		r.set(tied, dirs, at)
	}
}

// assignInZsh carries out the assignments that differ in zsh, and reports
// whether this is one.
func (r *run) assignInZsh(a assignment) bool {
	if len(a.values) == 0 && !a.isArray || a.index == nil && !a.appends {
		return false
	}
	if tiedTo(a.name) != "" || a.name == "argv" {
		r.vars = r.vars.With(a.name, only(r.zshBinding(a.name)))
	}
	if a.index == nil && (a.isArray || r.attributesOf(a.name)&array == 0) {
		return false
	}
	old := r.binding(a.name)
	if a.index == nil {
		r.setArray(a.name, slices.Concat(old.values, a.values), old.attrs&unordered, a.at)
		return true
	}
	i, known := number(*a.index)
	switch {
	case !old.has(array|unordered) && len(old.values) == 1:
		// On a string, a subscript picks a character.
		v := value.Concat(old.values[0], value.Join(a.values, " ")).Blur("$" + a.name)
		if text := old.values[0]; known && text.Known() && !a.appends && 0 < i && i <= len(text.Text) && isASCII(text.Text) {
			v = value.Concat(text.Slice(0, i-1), value.Join(a.values, " "), text.From(i))
		}
		r.set(a.name, v, a.at)
	case known && 0 < i && i <= maxBraceWords && old.countable() && !a.appends:
		padded := slices.Concat(old.values, make([]value.Value, max(i-len(old.values), 0)))
		r.setArray(a.name, slices.Concat(padded[:i-1], a.values, padded[i:]), 0, a.at)
	default:
		values := slices.Concat(old.values, a.values, []value.Value{{}})
		if a.appends {
			values = append(values, value.Concat(value.Cover("$"+a.name, values...), value.Join(a.values, " ")))
		}
		r.setArray(a.name, mergeValues("$"+a.name, nil, values, maxBraceWords), unordered, a.at)
	}
	return true
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] > '~' {
			return false
		}
	}
	return true
}
