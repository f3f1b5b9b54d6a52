package tokenmask

import (
	"slices"
	"strings"
)

// inData masks the credentials inside one word: in a URL, a header, a setting,
// JSON or SQL.
func (s *script) inData(w word) {
	// open says which quotes of the data's own language are open.
	var open [256]bool
	identifies := false
	for at := 0; at < len(w.text); {
		start := at
		for at < len(w.text) && isNameByte(w.text[at]) {
			at++
		}
		if at == start {
			open[w.text[at]] = !open[w.text[at]]
			at++
			continue
		}
		var secret span
		switch name := w.text[start:at]; {
		case strings.HasPrefix(w.text[at:], "://"):
			secret = urlPassword(w.text, start, at+len("://"))
		case strings.EqualFold(name, "identified"):
			identifies = true
		case identifies && strings.EqualFold(name, "by"):
			secret, identifies = quotedValue(w.text, at, open), false
		case at < len(w.text) && strings.IndexByte(`=:'" (`, w.text[at]) >= 0 && (isSensitive(name) || isPasswordName(name) && w.text[at] == '='):
			if secret = quotedValue(w.text, at, open); secret.end == 0 && (!s.runsData() || !s.expanded().has(name)) {
				secret = bareValue(w, start, at)
			}
		}
		if secret.end > secret.start {
			s.hide(w.slice(secret.start, secret.end))
			for _, b := range []byte(w.text[at:secret.start]) {
				open[b] = !open[b]
			}
			at = secret.end
		}
	}
}

// quotedValue finds the value in "name": "value", name='value' or NAME 'value'.
func quotedValue(text string, at int, open [256]bool) span {
	rest := text[at:]
	if rest != "" && (rest[0] == '"' || rest[0] == '\'') && open[rest[0]] {
		open[rest[0]] = false
		if rest = strings.TrimLeft(rest[1:], " "); !strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, "=") {
			return span{}
		}
	}
	rest = strings.TrimLeft(rest, " :=>(")
	if rest == "" || rest[0] != '"' && rest[0] != '\'' || open[rest[0]] {
		return span{}
	}
	quote, start := rest[0], len(text)-len(rest)+1
	for end := start; end < len(text) && text[end] != '\n'; end++ {
		switch {
		case text[end] == '\\', text[end] == quote && end+1 < len(text) && text[end+1] == quote:
			end++
		case text[end] == quote && plausibleWhole(text[start:end]):
			return span{start, end}
		case text[end] == quote:
			return span{}
		}
	}
	return span{}
}

// bareValue finds the value of a header or setting whose name is at start to end.
func bareValue(w word, start, end int) span {
	const longest = 4 << 10
	name, before := w.text[start:end], byte('\n')
	if start > 0 {
		before = w.text[start-1]
	}
	value := w.text[end+1 : min(len(w.text), end+longest)]
	value = value[:strings.IndexByte(value+"\n", '\n')]
	from, leads := end+1, before == '\n' || before == '='
	switch {
	case w.text[end] == ':' && leads && isHeader(name):
		credential := strings.TrimLeft(value, " ")
		if scheme, rest, _ := strings.Cut(credential, " "); slices.Contains(schemes, strings.ToLower(scheme)) {
			credential = rest
		}
		from, value = from+len(value)-len(credential), credential
	case w.text[end] != '=', before == '$', before == '{':
		return span{}
	case leads && w.quotedAt(from):
	case before == ' ':
		value = value[:strings.IndexAny(value+" ", " ;")]
	default:
		if value = value[:nextSetting(value)]; readsAsCommands(value) {
			return span{}
		}
	}
	if !plausibleWhole(value) {
		return span{}
	}
	return span{from, from + len(value)}
}

func isHeader(name string) bool {
	return strings.Contains(name, "-") || strings.EqualFold(name, "authorization") || strings.EqualFold(name, "cookie")
}

// nextSetting returns where a value ends in a query or a connection string.
func nextSetting(text string) int {
	for at := range len(text) {
		if strings.IndexByte("&;, ", text[at]) < 0 {
			continue
		}
		next := text[at+1 : min(len(text), at+glance)]
		name, _, isSetting := strings.Cut(next, "=")
		if next == "" || isSetting && name != "" && !strings.ContainsAny(name, "&;,") && (text[at] == ';' || !strings.Contains(name, " ")) {
			return at
		}
	}
	return len(text)
}

// readsAsCommands tells a value from a script that starts with an assignment,
// which a program that is not known might run.
func readsAsCommands(value string) bool {
	return slices.ContainsFunc([]string{"; ", "& ", "| ", "$(", "`", " -", " /"}, func(sign string) bool { return strings.Contains(value, sign) })
}

// urlPassword finds the password in a URL whose authority is at an offset.
func urlPassword(text string, scheme, at int) span {
	ends := "/ \t\n"
	if scheme == 0 || text[scheme-1] == '=' {
		ends = "/\n"
	}
	authority := text[at:min(len(text), at+lookBack)]
	authority = authority[:strings.IndexAny(authority+"/", ends)]
	userInfo := authority[:max(0, strings.LastIndexByte(authority, '@'))]
	user, password, hasPassword := strings.Cut(userInfo, ":")
	if !hasPassword || hidesHost(user, password) {
		return span{}
	}
	return span{at + len(user) + 1, at + len(userInfo)}
}
