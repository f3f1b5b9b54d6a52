package launcher

import (
	_ "embed" // for the script that ends a tree
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/runner"
)

// The other side speaks in marks, which the relay takes out of the output:
// markStart, the run's token, a kind, an optional space and detail, markEnd.
const (
	markStart = "\x1e"
	markEnd   = "\x1f"

	markReady   = "ready"   // bash is there and waits for the script
	markStarted = "started" // what follows is the command's; sent on both streams
	markExit    = "exit"    // the command's exit code; sent on both streams
	markRefused = "refused" // why the command cannot be started
	markMissing = "missing" // the program does not exist
)

// tokenVariable is in the environment of every process of a run.
const tokenVariable = "GUARDEXEC_RUN"

// remoteShell reads no start-up file; -p also makes it ignore BASH_ENV and
// functions in the environment.
func remoteShell() []string {
	return []string{"bash", "--noprofile", "--norc", "--noediting", "-p", "+o", "history", "-s"}
}

// greeting is the first line that the other side gets. It holds no secret,
// since a terminal echoes it and a broken launcher might. It starts bash again,
// to put the token in an environment that the command cannot clear.
func greeting(token string, terminal bool) string {
	const await = `mark() { printf '\036%s%s\037' "$` + tokenVariable + `" "$*"; }; mark ` + markReady + `; IFS= read -r -d '' script && eval "$script"`
	modes := "-"
	if terminal {
		modes = `"$(stty -g && stty raw -echo)"`
	}
	return fmt.Sprintf("%s=%s exec \"$BASH\" --noprofile --norc -p -c %s %s\n", tokenVariable, token, quote(await), modes)
}

// runScript starts the command. Exports are built-ins, so no value is in an argv.
func runScript(command *runner.Command, shell bool) (string, error) {
	var exports, argv strings.Builder
	exports.WriteString(" " + tokenVariable)
	for _, entry := range command.Env {
		if name, _, _ := strings.Cut(entry, "="); !isIdentifier(name) {
			return "", fmt.Errorf("the variable %.100q cannot cross the launcher: a name may hold only letters, digits and _", name)
		}
		exports.WriteString(" " + quote(entry))
	}
	for _, arg := range command.Argv[1:] {
		argv.WriteString(" " + quote(arg))
	}
	program := quote(command.Argv[0])
	if shell {
		program = `"$BASH"`
	}
	checkTerminal := ""
	if command.Terminal != nil {
		checkTerminal = `[ -t 0 ] && stty "$0" || refuse 'pty_launcher gives no terminal, or the other side has no stty'`
	}
	return fmt.Sprintf(`refuse() { mark %[1]s "$1"; exit 125; }
%[2]s
[ -r /proc/self/environ ] || refuse 'the other side has no /proc, without which its processes cannot be ended'
unset BASH_ENV ENV CDPATH GLOBIGNORE
cd -- %[3]s 2>/dev/null || refuse "the directory "%[3]s" does not exist on the other side; see [sandbox] remote_workspace"
program=%[4]s
exports() { export%[5]s; }
(exports; [[ $program == */* && -e $program ]] || type -P -- "$program") >/dev/null 2>&1 ||
	{ mark %[6]s "$program: command not found on the other side"; exit 127; }
trap : INT QUIT
exec 9>&2 2>/dev/null
mark %[7]s; mark %[7]s >&9
(set -- "$program"; exports; exec -- "$1"%[8]s) 2>&9 9>&-
code=$?
mark %[9]s $code; mark %[9]s $code >&9
exit $code
`, markRefused, checkTerminal, quote(command.Dir), program, exports.String(), markMissing, markStarted, argv.String(), markExit), nil
}

//go:embed end.bash
var endTree string

// endScript ends every process of a run.
func endScript(token string) string {
	return fmt.Sprintf("{ wanted=%s=%s\n%s}\n", tokenVariable, token, endTree)
}

// quote writes text as one bash word of printable ASCII. That also gets past
// whatever a terminal or ssh would take for a control or escape character.
func quote(text string) string {
	var word strings.Builder
	word.WriteString("$'")
	for _, b := range []byte(text) {
		if b < ' ' || b >= '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&word, `\%03o`, b)
		} else {
			word.WriteByte(b)
		}
	}
	return word.String() + "'"
}

func isIdentifier(name string) bool {
	const letters, digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_", "0123456789"
	return name != "" && !strings.Contains(digits, name[:1]) && strings.Trim(name, letters+digits) == ""
}
