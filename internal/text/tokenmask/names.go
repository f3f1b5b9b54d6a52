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
	"authorization", "cookie", "bearer", "sshpass", "signature", "passcode", "secretstring",
}

// sensitiveWords count only as the last word of a name of several, since
// ASKPASS and PWD hold paths.
var sensitiveWords = []string{"pass", "pwd", "pw", "pat", "auth"}

func isSensitive(name string) bool {
	name = strings.ToLower(name)
	if i := strings.LastIndexAny(name, "_-."); i >= 0 && slices.Contains(sensitiveWords, name[i+1:]) {
		return true
	}
	joined := strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", "")
	return slices.ContainsFunc(sensitiveEndings, func(ending string) bool { return strings.HasSuffix(joined, ending) })
}

// isPasswordName reports whether a name is too short to tell by, unless it is assigned to.
func isPasswordName(name string) bool {
	return name == "Pwd" || name == "pwd" || strings.EqualFold(name, "pass") || strings.EqualFold(name, "pw")
}

// holdsCredential judges a variable by its name and its whole value.
func holdsCredential(name, value string) bool {
	return (isSensitive(name) || isPasswordName(name) && name != "pwd" || isVague(name) && looksRandom(value)) && plausibleWhole(value)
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

// passwordFlag is a flag that takes a credential only in some programs. These few
// are also found in text that does not parse; the specs know the rest.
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
	return plausibleWhole(value) && strings.IndexByte(".~-@$*=:", value[0]) < 0
}

// plausibleWhole is plausible for a parsed value, which may start with any mark.
func plausibleWhole(value string) bool {
	const shortest = 3
	isPath := slices.ContainsFunc([]string{"/", "./", "../", "~/", "github.com/guardexec/guardexec/internal/", "@./", string(hole) + "/"}, func(start string) bool { return strings.HasPrefix(value, start) })
	// A reference that another shell or a template will fill in.
	isReference := strings.HasPrefix(value, "${") || strings.HasPrefix(value, "$(") || strings.HasPrefix(value, "$") && strings.Trim(value[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	if len(value) < shortest && !strings.ContainsRune(value, hole) || isPath || isReference || strings.Contains(value, "://") || strings.HasPrefix(value, Mask) {
		return false
	}
	return !slices.Contains([]string{"true", "false", "yes", "off", "none", "null"}, strings.ToLower(value))
}
