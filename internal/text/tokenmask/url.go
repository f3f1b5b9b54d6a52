package tokenmask

import (
	"slices"
	"strings"
	"unicode"

	"github.com/guardexec/guardexec/internal/text/tokenshape"
)

// secretPaths start the URLs in which the rest of the path is the credential.
var secretPaths = []string{
	"hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/", "discord.com/api/webhooks/",
	"discordapp.com/api/webhooks/", "hooks.zapier.com/hooks/catch/", "api.telegram.org/bot", "hc-ping.com/",
}

// inURL masks the password in user:password@host, a user that is a token, and
// the secret parts of a path.
func (f *finder) inURL(at int) {
	const shortestToken = 16
	rest := f.text[at:min(len(f.text), at+4*lookBack)]
	for _, hook := range secretPaths {
		if strings.HasPrefix(rest, hook) {
			f.value(at + len(hook))
			return
		}
	}
	authority := rest
	if end := strings.IndexAny(rest, "/ \t\n"); end >= 0 {
		authority = rest[:end]
	}
	userInfo := authority[:max(0, strings.LastIndexByte(authority, '@'))]
	user, password, _ := strings.Cut(userInfo, ":")
	if hidesHost(user, password) {
		return
	}
	isToken := len(user) >= shortestToken && (password == "" || password == "x-oauth-basic" || looksRandom(user))
	if inertRun(user) == len(user) && (isToken || tokenshape.Starts(user)) {
		f.spans = append(f.spans, span{at, at + len(user)})
	}
	if n := inertRun(password); n > 0 {
		f.spans = append(f.spans, span{at + len(user) + 1, at + len(user) + 1 + n})
	}
	if inertRun(authority[len(userInfo):]) == len(authority)-len(userInfo) {
		f.inPath(at+len(authority), strings.Contains(authority, "hook"))
	}
}

// hidesHost reports whether a client would find the host in what looks like a
// login: it takes what comes before # or ? for that, which must stay in view.
func hidesHost(user, password string) bool {
	return strings.ContainsAny(user, "#?") || strings.ContainsAny(password, "#?") && strings.Contains(user, ".")
}

// inPath masks the generated names in a URL's path. Plain hex and UUIDs name
// commits and records, so those count only after a word such as "webhook".
func (f *finder) inPath(at int, suspect bool) {
	path := f.run(at, lookBack)
	for name := range strings.SplitSeq(path[:strings.IndexAny(path+"?", "?#")], "/") {
		if looksRandom(name) && (suspect || looksGenerated(name)) || tokenshape.Starts(name) {
			f.spans = append(f.spans, span{at, at + len(name)})
		}
		suspect = suspect || strings.Contains(strings.ToLower(name), "hook") || isSensitive(name) || slices.Contains([]string{"key", "tokens"}, name)
		at += len(name) + 1
	}
}

// looksGenerated tells base62 from words in camel case, which seldom go from small letters to capitals or digits.
func looksGenerated(name string) bool {
	turns := 0
	for i := 1; i < len(name); i++ {
		if unicode.IsLower(rune(name[i-1])) && isAlphanumeric(name[i]) && !unicode.IsLower(rune(name[i])) {
			turns++
		}
	}
	return turns*7 >= len(name) && strings.ContainsFunc(name, unicode.IsUpper)
}
