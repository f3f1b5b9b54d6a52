package tokenmask

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
)

var (
	printers = []string{"echo", "printf", "yes"}
	// launchers name another command somewhere among their arguments.
	launchers = []string{
		"docker", "podman", "nerdctl", "docker-compose", "kubectl", "oc", "sshpass", "guardexec", "npx", "uv", "uvx", "poetry", "bundle",
	}
	// evaluators hand their arguments to a shell, as shells do.
	evaluators = []string{"ssh", "su", "watch", "trap", "alias", "tmux", "screen", "script", "flock", "parallel", "guardexec"}
)

// maxPrograms bounds the programs that are looked up in one command.
const maxPrograms = 16

// call is what a command does with its input.
type call struct {
	secretInput, firstLineOnly bool
	// runsInput is set if a shell may read it.
	runsInput bool
}

// call masks the credentials among a command's words.
func (s *script) call(words []word) (c call) {
	start, named := programAt(words)
	name := path.Base(words[start].text)
	if s.runsData() && (slices.Contains(printers, name) || name == "set" || slices.Contains(s.functions, name)) {
		return c
	}
	launches := !named || slices.Contains(launchers, name) || slices.Contains(evaluators, name)
	evaluates, options, known := false, true, 0
	for i, w := range words {
		if base := path.Base(w.text); (i <= start || launches) && known < maxPrograms {
			for _, use := range spec.SecretUses(base) {
				known++
				if s.apply(use, words[i+1:]) && use.Stdin {
					c.secretInput, c.firstLineOnly = true, use.UntilOperand
				}
			}
			if slices.Contains(shells, base) && (i <= start || base != ".") || slices.Contains(evaluators, base) {
				evaluates, c.runsInput = true, base != "guardexec"
			}
		}
		switch {
		case evaluates && strings.ContainsAny(w.text, " \t\n;|&") && !followsSecretOption(words, i):
			c.runsInput = false
			s.inCode(w)
		case w.text == "--":
			options = launches || i < start
		case i > start && options && strings.HasPrefix(w.text, "-"):
			c.secretInput = c.secretInput || readsSecretInput(w.text)
			s.option(w, words[i+1:])
		case i > start+1 && words[i-1].text == "set" && isSensitive(w.text) && i+1 < len(words):
			s.hidePlausible(words[i+1])
		case i != start:
			s.inData(w)
		}
	}
	return c
}

// programAt skips the programs that only start another, and their options.
func programAt(words []word) (at int, named bool) {
	previous := ""
	for i, w := range words {
		isValue := slices.Contains(valuedFlags, previous)
		if previous = w.text; !isValue && program(strings.ReplaceAll(w.text, " ", "_")) != "" && (i == 0 || !strings.Contains(w.text, " ")) {
			return i, true
		}
	}
	return 0, false
}

func namesSecretOption(option string) bool {
	isSwitch := func(prefix string) bool { return strings.HasPrefix(option, prefix) }
	return strings.HasPrefix(option, "-") && isSensitive(option) && option != "--secret" &&
		!slices.ContainsFunc([]string{"--no-", "--with-", "--ask-", "--show-"}, isSwitch)
}

func followsSecretOption(words []word, i int) bool {
	return i > 0 && !strings.Contains(words[i-1].text, "=") && namesSecretOption(words[i-1].text)
}

func readsSecretInput(option string) bool {
	name, fromStdin := strings.CutSuffix(option, "-stdin")
	return fromStdin && isSensitive(name) || strings.HasPrefix(option, "--with-") && isSensitive(option)
}

// option masks the value of an option that is named like a credential.
func (s *script) option(option word, rest []word) {
	switch name, _, attached := strings.Cut(option.text, "="); {
	case !namesSecretOption(name):
		s.inData(option)
	case attached:
		s.hidePlausible(option.after(len(name) + 1))
	case len(rest) > 0 && !strings.HasPrefix(rest[0].text, "-"):
		s.hidePlausible(rest[0])
	}
}

func (s *script) hidePlausible(value word) {
	if plausibleWhole(value.text) {
		s.hide(value)
	}
}

// apply masks what a spec calls secret, and reports whether it is about these arguments.
func (s *script) apply(use spec.SecretUse, args []word) bool {
	valued := slices.Concat(use.Options, use.Users, use.Cookies, use.Assignments, use.Valued)
	var found, operands []word
	var given []string
	subcommand := use.Subcommand
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, value, inWord := splitOption(arg, valued, use.Attached)
		switch {
		case name != "":
			if !inWord && i+1 < len(args) {
				i++
				value = args[i]
			}
			given, found = append(given, name), append(found, secretPart(use, name, value))
		case strings.HasPrefix(arg.text, "-"):
			given = append(given, optionsIn(arg.text)...)
		case use.UntilOperand:
			args = nil
		case len(subcommand) > 0 && slices.Contains(strings.Split(subcommand[0], "|"), arg.text):
			subcommand, operands = subcommand[1:], nil
		case i > 0 && slices.Contains(use.After, args[i-1].text):
			found = append(found, arg)
		default:
			operands = append(operands, arg)
		}
	}
	isGiven := func(option string) bool { return slices.Contains(given, option) }
	if len(subcommand) > 0 || len(use.With) > 0 && !slices.ContainsFunc(use.With, isGiven) || slices.ContainsFunc(use.Without, isGiven) {
		return false
	}
	for i, operand := range operands {
		if i+1 == use.Operand || use.LastOperand && i+1 == len(operands) {
			found = append(found, operand)
		} else if use.Pairs {
			found = append(found, afterMark(operand, "="))
		}
	}
	for _, secret := range found {
		if secret.text != "-" {
			s.hide(secret)
		}
	}
	return true
}

// splitOption recognises one of the options, with any value that is in the same word.
func splitOption(arg word, valued, attached []string) (name string, value word, inWord bool) {
	name, _, inWord = strings.Cut(arg.text, "=")
	switch {
	case slices.Contains(valued, name):
		return name, afterMark(arg, "="), inWord
	case len(arg.text) < len("-pX") || arg.text[0] != '-' || arg.text[1] == '-':
	case slices.Contains(attached, arg.text[:2]):
		return arg.text[:2], arg.after(2), true
	case slices.ContainsFunc(valued, func(option string) bool { return len(option) > 2 && option[1] != '-' }):
		// Its options are words with one dash, so -keyout is not -k.
	case slices.Contains(valued, arg.text[:2]):
		return arg.text[:2], arg.after(2), true
	case len(arg.text) <= len("-sSfLu") && slices.Contains(valued, "-"+arg.text[len(arg.text)-1:]):
		return "-" + arg.text[len(arg.text)-1:], word{}, false
	}
	return "", word{}, false
}

// optionsIn lists what a word may stand for: one option, or a bundle of short ones.
func optionsIn(arg string) []string {
	name, _, _ := strings.Cut(arg, "=")
	options := []string{name}
	if !strings.HasPrefix(name, "--") {
		for _, letter := range name[1:] {
			options = append(options, "-"+string(letter))
		}
	}
	return options
}

func secretPart(use spec.SecretUse, option string, value word) word {
	switch {
	case slices.Contains(use.Users, option) && strings.Contains(value.text, ":"):
		return afterMark(value, ":")
	case slices.Contains(use.Users, option):
		return afterMark(value, "%,")
	case slices.Contains(use.Assignments, option):
		return afterMark(value, "=")
	case slices.Contains(use.Valued, option), slices.Contains(use.Cookies, option) && !strings.Contains(value.text, "="):
		return word{}
	}
	return value
}

// afterMark returns what follows the first of the marks, or nothing.
func afterMark(w word, marks string) word {
	if at := strings.IndexAny(w.text, marks); at >= 0 {
		return w.after(at + 1)
	}
	return word{}
}
