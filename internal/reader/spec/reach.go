package spec

import (
	"slices"
	"strings"
)

// Address is the text that a host was taken from. It may hold Holes.
type Address struct{ Text, Host string }

// Package is parse.Package.
type Package struct {
	Ecosystem, Name, Version, Registry string
	Declared, Known                    bool
}

// Ref is parse.Ref.
type Ref struct {
	From, To              string
	Force, Deletes, Known bool
}

// readReach runs once the effects are settled.
func (r *run) readReach() {
	// A reader may have taken a host back.
	r.Addresses = slices.DeleteFunc(r.Addresses, func(a Address) bool { return !slices.Contains(r.Hosts, a.Host) })
	hosts := slices.Clip(r.Hosts)
	if !r.Known {
		for _, arg := range r.call.Args {
			_, value, _ := strings.Cut(arg.Text, "=")
			if !strings.HasPrefix(arg.Text, "-") {
				value = arg.Text
			}
			if scheme, _, found := strings.Cut(value, "://"); found && scheme != "file" && !strings.ContainsAny(scheme, " /=") {
				r.addHost(arg.with(value))
			}
		}
	}
	if r.call.Program == "git" && r.Known && matchWord(gitPushes+",fetch,pull,ls-remote,remote update,remote prune,remote show", r.subcommand()) > 0 {
		if url := r.Context.GitRemoteURL; url == "" {
			r.addHost(literal(Hole))
		} else if strings.Contains(url, ":") && !strings.HasPrefix(url, "file:") && !strings.HasPrefix(url, "/") {
			r.addHost(literal(url))
		}
		if matchWord(gitPushes, r.subcommand()) > 0 && r.does(Publishes) {
			r.readPushedRefs()
		}
	}
	r.Hosts = hosts // those are what the built-in rules object to
	r.readPackages()
}

// optionalFile returns "" for a file that will not be there, and reports false if its text cannot be known.
func (r *run) optionalFile(name string) (text string, known bool) {
	texts, all := r.call.Machine.Versions(name)
	return strings.Join(texts, "\n"), all && len(texts) <= 1
}
