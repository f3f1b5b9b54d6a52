package parse

import (
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// addWithTildes adds unquoted text, expanding a tilde at the start of the word
// and, in an assignment, after the equals sign and each colon.
func (b *builder) addWithTildes(text string, first, last, assigned bool) {
	ends := "/:"
	for mayStart, sawEquals := first, !b.splits || !first; text != "" && b.err == nil; mayStart = true {
		if end := strings.IndexAny(text, ends); mayStart && text[0] == '~' && (end >= 0 || last) {
			if end < 0 {
				end = len(text)
			}
			if dir, ok := b.tilde(text[1:end]); ok {
				b.addQuoted(dir)
				text = text[end:]
			}
		}
		next := strings.IndexByte(text, ':')
		if !sawEquals {
			next, sawEquals = strings.IndexByte(text, '='), true
		}
		if !assigned || next < 0 || next > 0 && text[next-1] == '\\' {
			break
		}
		b.addLiteral(text[:next+1])
		text = text[next+1:]
	}
	b.addLiteral(text)
}

func (r *run) tilde(user string) (value.Value, bool) {
	if r.inZsh() {
		if dir, named := r.namedDirectory(user); named {
			return dir, true
		}
	}
	switch {
	case user == "":
		if home, _, set := r.setting("HOME"); set {
			home.Taint = r.provenance.withoutVariables(home.Taint)
			return home, true
		}
		if r.opts.Home != "" {
			return value.Of(r.opts.Home), true
		}
	case user == "+":
		return r.get("PWD"), true
	case user == "-":
		return r.get("OLDPWD"), true
	case strings.ContainsAny(user, `\*?[`):
		return value.Value{}, false
	case strings.Trim(user, "+-0123456789") != "":
		home, exists := r.homeOf(user)
		if !exists {
			// Bash leaves the word alone, unless a directory service knows the account.
			i, _ := r.choose(2)
			exists = i == 0
		}
		return value.Of(home), exists
	}
	return value.Unknown("~"+user, value.Any), true
}

// homeOf returns an account's home, or a guess and false.
func (r *run) homeOf(user string) (string, bool) {
	if r.remote == "" {
		for line := range strings.Lines(r.disk.Read("/etc/passwd").Text) {
			if fields := strings.Split(line, ":"); len(fields) > 5 && fields[0] == user {
				return fields[5], true
			}
		}
	}
	if current, _ := r.getenv("USER"); current == user && r.opts.Home != "" {
		return r.opts.Home, true
	}
	if user == "root" {
		return "/root", true
	}
	return "/home/" + user, false
}
