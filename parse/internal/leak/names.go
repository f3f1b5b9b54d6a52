package leak

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/guardexec/guardexec/internal/files/secretname"
	"github.com/guardexec/guardexec/internal/text/glob"
)

// class is how likely a file is to hold secrets, and so how little evidence a
// value in it needs.
type class int

const (
	sampleFile   class = iota // fixtures and templates, whose tokens are made up
	sourceFile                // only a token's shape counts
	otherFile                 // so does a password in a URL
	settingsFile              // so does a random value under a secret's name
	personalFile              // so does any longer value under such a name
	secretFile                // so does any value under such a name, and any random one
)

var (
	personalFiles = strings.Fields(`.*rc .*rc.* .*profile .zshenv .zlogin .bash_* .gitconfig .mcp.json mcp.json mcp_*.json *.local *.local.*
		local.*.json local.properties opencode.json* claude_desktop_config.json *.fish`)
	sampleFiles         = strings.Fields(`*.example *.example.* example.* *.sample *.sample.* sample.* *.template *.tmpl *.dist *_test.* test_* *.test.?s* *.spec.* *.snap`)
	sampleDirectories   = strings.Fields(`testdata fixtures __fixtures__ __tests__ __mocks__ node_modules site-packages`)
	settingsExtensions  = strings.Fields(`.json .jsonc .yaml .yml .toml .ini .cfg .conf .config .properties .xml .plist .sh .bash .zsh .tf .pem`)
	sourceExtensions    = strings.Fields(`.c .h .cc .cpp .hpp .cs .go .java .kt .swift .js .jsx .mjs .cjs .ts .tsx .vue .svelte .css .scss .html .php .py .rb .rs .md .mdx .rst .lock .sum .mod .svg`)
	secretWords         = strings.Fields(`token secret password passwd passphrase apikey credential credentials authorization`)
	shortSecretWords    = strings.Fields(`key pass pwd pat auth dsn sk`)
	harmlessQualifiers  = strings.Fields(`public publishable anon cache sort primary foreign partition idempotency ssh gpg host site page next`)
	placeholderStarts   = strings.Fields("$ { [ < % ` ( ! / ~ ./ ../ op:// env: env. vault: keychain: ENC[ os. process.")
	placeholderContents = strings.Fields(`example your_ your- changeme change_me change-me placeholder dummy redacted xxxxx *** ... ${ {{ 00000000`)
	// Passwords that stand in documents and in the settings of local services.
	stockPasswords = strings.Fields(`password passwd pass pwd secret token postgres mysql root admin guest user test dev`)
	switchWords    = strings.Fields(`true false yes no on off null none`)
)

// classOf judges a file by its absolute path.
func classOf(file, home string) class {
	dir, name := path.Split(strings.ToLower(file))
	extension := path.Ext(name)
	switch {
	case glob.MatchAny(sampleFiles, name), isInSamples(dir):
		return sampleFile
	case slices.Contains(sourceExtensions, extension):
		return sourceFile
	case secretname.Is(name):
		return secretFile
	case glob.MatchAny(personalFiles, name), strings.HasSuffix(dir, "/.git/"), home != "" && strings.HasPrefix(file, home+"/.") && !strings.HasPrefix(file, home+"/.cache/"):
		return personalFile
	case name != "" && name[0] == '.', slices.Contains(settingsExtensions, extension):
		return settingsFile
	}
	return otherFile
}

func isInSamples(dir string) bool {
	for name := range strings.SplitSeq(dir, "/") {
		if slices.Contains(sampleDirectories, name) {
			return true
		}
	}
	return false
}

// isPersonal reports whether a file is of one of the two highest classes. Its extension mostly settles that.
func isPersonal(file, home string) bool {
	return !slices.Contains(sourceExtensions, path.Ext(file)) && classOf(file, home) >= personalFile
}

// IsSecretFile reports whether a file's name alone says that it holds secrets.
func IsSecretFile(file string) bool { return classOf(file, "") == secretFile }

// IsSecretName reports whether a variable or a setting is named like a secret,
// as GITHUB_TOKEN, apiKey and db.password are.
func IsSecretName(name string) bool {
	words := wordsOf(name)
	if n := len(words); n > 2 && words[n-2] == "key" && words[n-1] == "base" {
		words = words[:n-1]
	}
	n := len(words)
	if n == 0 || n > 1 && slices.Contains(harmlessQualifiers, words[n-2]) {
		return false
	}
	return n > 1 && slices.Contains(shortSecretWords, words[n-1]) ||
		slices.ContainsFunc(secretWords, func(word string) bool { return strings.HasSuffix(words[n-1], word) })
}

// IsSecretVariable also counts the variables whose URLs commonly hold a password.
func IsSecretVariable(name string) bool {
	return IsSecretName(name) || glob.MatchAny([]string{"*DATABASE_UR[LI]", "*DB_UR[LI]", "*WEBHOOK_URL"}, name)
}

func wordsOf(name string) []string {
	var spaced strings.Builder
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			spaced.WriteByte('_')
		}
		spaced.WriteRune(unicode.ToLower(r))
		afterLower = unicode.IsLower(r)
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return r == '_' || r == '-' || r == '.' })
}

func isPlaceholder(value string) bool {
	lower := strings.ToLower(value)
	return slices.ContainsFunc(placeholderStarts, func(start string) bool { return strings.HasPrefix(value, start) }) ||
		slices.ContainsFunc(placeholderContents, func(part string) bool { return strings.Contains(lower, part) })
}

// isTrivial reports whether a value is a switch or a small number, such as a port.
func isTrivial(value string) bool {
	return len(value) <= 5 && (strings.Trim(value, "0123456789") == "" || slices.Contains(switchWords, strings.ToLower(value)))
}

// isRandom reports whether a value has a long run of letters mixed with digits.
func isRandom(value string) bool {
	const shortest = 12
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(run) >= shortest && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter) {
			return true
		}
	}
	return false
}
