package tokenmask

import (
	"slices"
	"strings"
	"unicode"
)

// sensitiveEndings end the names of variables, flags, headers and fields that
// hold a credential. They are compared without case, dashes and underscores.
var sensitiveEndings = []string{
	"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey", "privatekey",
	"authkey", "accountkey", "subscriptionkey", "masterkey", "encryptionkey", "signingkey", "licensekey",
	"authorization", "cookie", "bearer", "sshpass", "signature",
}

// sensitiveWords count only as the last word of a name of several, since
// ASKPASS and PWD hold paths.
var sensitiveWords = []string{"pass", "pwd", "pat", "auth"}

func isSensitive(name string) bool {
	name = strings.ToLower(name)
	if i := strings.LastIndexAny(name, "_-."); i >= 0 && slices.Contains(sensitiveWords, name[i+1:]) {
		return true
	}
	joined := strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", "")
	return slices.ContainsFunc(sensitiveEndings, func(ending string) bool { return strings.HasSuffix(joined, ending) })
}

// isVague reports whether a name holds a credential in some uses and not in
// others, so that its value must decide.
func isVague(name string) bool {
	last := name[strings.LastIndexAny(name, "_-.")+1:]
	return strings.EqualFold(last, "key") || strings.EqualFold(last, "sig")
}

// looksRandom tells a generated key from a word, a number or a file's name.
func looksRandom(value string) bool {
	const shortest = 20
	return len(value) >= shortest && !strings.ContainsAny(value, "./") &&
		strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}

// shape is a kind of key that its issuer made recognisable.
type shape struct {
	prefix  string
	minSize int
}

var shapes = []shape{
	{"ghp_", 24}, {"gho_", 24}, {"ghu_", 24}, {"ghs_", 24}, {"ghr_", 24}, {"github_pat_", 30}, // GitHub
	{"glpat-", 24}, {"gldt-", 24}, {"glrt-", 24}, {"glptt-", 24}, // GitLab
	{"xoxb-", 20}, {"xoxp-", 20}, {"xoxa-", 20}, {"xoxr-", 20}, {"xoxs-", 20}, {"xapp-", 20}, // Slack
	{"sk_live_", 20}, {"sk_test_", 20}, {"rk_live_", 20}, {"whsec_", 24}, // Stripe
	{"sk-ant-", 24}, {"sk-proj-", 24}, {"sk-svcacct-", 30}, {"sk-admin-", 30}, {"sk-or-v1-", 30}, {"gsk_", 40}, {"hf_", 34}, // model APIs
	{"AKIA", 20}, {"ASIA", 20}, {"AIza", 35}, {"ya29.", 30}, {"GOCSPX-", 28}, {"dop_v1_", 40}, // clouds
	{"npm_", 36}, {"pypi-Ag", 40}, {"rubygems_", 40}, {"dckr_pat_", 24}, // registries
	{"hvs.", 24}, {"AGE-SECRET-KEY-1", 40}, {"tskey-", 24}, {"SG.", 60}, {"shpat_", 32}, {"glsa_", 32},
}

// hasKeyShape reports whether a whole name looks like an issued key.
func hasKeyShape(name string) bool {
	const shortest = 20
	switch {
	case len(name) < shortest:
		return false
	case strings.HasPrefix(name, "eyJ") && strings.Count(name, ".") >= 2: // a JSON Web Token
		return true
	case strings.HasPrefix(name, "sk-") && len(name) >= 23 && strings.Count(name, "-") == 1:
		return true
	case strings.HasPrefix(name, "npm_") && strings.Count(name, "_") > 1: // npm_config_…
		return false
	}
	return slices.ContainsFunc(shapes, func(s shape) bool { return len(name) >= s.minSize && strings.HasPrefix(name, s.prefix) })
}

// passwordFlag is a flag that takes a credential only in some programs.
type passwordFlag struct {
	flag string
	// after lists words of which one must come earlier in the command.
	after []string
	// withUser is set when the value is user:password, and attached when it
	// can only follow the flag without a space.
	withUser, attached bool
}

var passwordFlags = []passwordFlag{
	{flag: "-u", after: []string{"curl"}, withUser: true},
	{flag: "-U", after: []string{"curl"}, withUser: true},
	{flag: "--user", after: []string{"curl"}, withUser: true},
	{flag: "--proxy-user", after: []string{"curl"}, withUser: true},
	{flag: "-a", after: []string{"http", "https", "xh"}, withUser: true},
	{flag: "-p", after: []string{"mysql", "mysqldump", "mysqladmin", "mariadb"}, attached: true},
	{flag: "-p", after: []string{"sshpass", "login", "mongosh"}},
	{flag: "-a", after: []string{"redis-cli"}},
}

// in returns how much of a word the flag takes up. A short one may have its value
// attached or, if a colon will confirm the value, end a bundle such as -sSu.
func (p passwordFlag) in(word string) (length int, given bool) {
	short := len(p.flag) == len("-u")
	switch {
	case word == p.flag, short && strings.HasPrefix(word, p.flag):
		return len(p.flag), true
	case short && p.withUser && !strings.HasPrefix(word, "--") && strings.HasSuffix(word, p.flag[1:]):
		return len(word), true
	}
	return 0, false
}

func ownsFlags(name string) bool {
	return name == "ssh" || name == "scp" || name == "rsync" ||
		slices.ContainsFunc(passwordFlags, func(known passwordFlag) bool { return slices.Contains(known.after, name) })
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

func isNameByte(b byte) bool { return isAlphanumeric(b) || b == '_' || b == '-' || b == '.' }

// inertRun returns how many leading bytes of text can neither end a word nor
// start a command, however often a shell reads them.
func inertRun(text string) int {
	for i := range len(text) {
		b := text[i]
		// A dollar inside a password, as in pa$$word; not $(…), ${…} or $NAME.
		literalDollar := b == '$' && i > 0 && i+1 < len(text) && strings.IndexByte("$0123456789abcdefghijklmnopqrstuvwxyz", text[i+1]) >= 0
		if !isNameByte(b) && !literalDollar && strings.IndexByte("+/=~:@%!#^*?", b) < 0 {
			return i
		}
	}
	return len(text)
}

// plausible reports whether value could be a credential, as opposed to a path,
// a flag, a reference or a switch.
func plausible(value string) bool {
	const shortest = 3
	if len(value) < shortest || strings.IndexByte("/.~-@$*=:", value[0]) >= 0 || strings.Contains(value, "://") {
		return false
	}
	return !slices.Contains([]string{"true", "false", "yes", "off", "none", "null"}, strings.ToLower(value))
}
