package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/exec/proc"
)

// sshCommand is where sshd puts the client's command when it runs a ForceCommand.
const sshCommand = "SSH_ORIGINAL_COMMAND"

// isShellCall reports whether guardexec was called in place of bash.
func (a *app) isShellCall(args []string) bool {
	if len(args) == 0 {
		return a.env.Get(sshCommand) != ""
	}
	return isStartupOption(args[0]) || isLetters(args[0]) && args[0] != "-h" && !slices.Equal(args, []string{"-v"})
}

// isStartupOption reports whether arg chooses bash's start-up files. None is ever read.
func isStartupOption(arg string) bool {
	return arg == "--login" || arg == "--noprofile" || arg == "--norc"
}

func isLetters(arg string) bool { return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' }

// shell runs a command line of bash's: [OPTION...] -c TEXT [NAME [ARG...]].
func (a *app) shell(ctx context.Context, args []string) error {
	options, operands, err := splitShellOptions(args)
	if err != nil {
		return err
	}
	if len(operands) == 0 {
		if a.env.Get(sshCommand) == "" {
			return errors.New("-c needs the text of a command; guardexec gives no interactive shell")
		}
		operands = []string{a.env.Get(sshCommand)}
	}
	if strings.Trim(operands[0], " \t\n") == "" {
		return nil // as bash does, and make relies on
	}
	// A command that is guardexec itself would otherwise run itself without end.
	a.env, _ = a.env.Without(func(name string) bool { return name == sshCommand })
	request := guardexec.Request{Command: operands[0]}
	if len(options) > 0 || len(operands) > 1 {
		// Only bash can set $0. The policy reads this like any other bash -c.
		request = guardexec.Request{Argv: slices.Concat([]string{"bash", "--noprofile", "--norc"}, options, []string{"-c", "--"}, operands)}
	}
	return a.run(ctx, request, guardexec.RunOptions{Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, Foreground: true}, runFormat{})
}

// splitShellOptions returns the options to pass on to bash and what follows them.
// It takes only those that cannot change what the text means.
func splitShellOptions(args []string) (options, operands []string, err error) {
	hasText := len(args) == 0
	for len(args) > 0 && (isLetters(args[0]) || isStartupOption(args[0])) {
		letters := args[0][1:]
		if args = args[1:]; letters[0] == '-' {
			continue
		}
		for _, letter := range letters {
			switch {
			case letter == 'c':
				hasText = true
			case letter == 'l':
			case strings.ContainsRune("euvx", letter):
				options = append(options, "-"+string(letter))
			case letter == 'o' && len(args) > 0 && slices.Contains([]string{"errexit", "nounset", "pipefail", "verbose", "xtrace"}, args[0]):
				options, args = append(options, "-o", args[0]), args[1:]
			default:
				return nil, nil, fmt.Errorf("-%s is not supported; as a shell, guardexec takes -c TEXT with -l, -e, -u, -v, -x and -o pipefail", letters)
			}
		}
	}
	switch {
	case !hasText:
		return nil, nil, errors.New("as a shell, guardexec needs -c TEXT; it reads no script and gives no interactive shell")
	case len(args) > 0 && args[0] == "--":
		args = args[1:]
	case len(args) > 0 && strings.HasPrefix(args[0], "--"):
		return nil, nil, fmt.Errorf("%.40s is not a shell option; for guardexec's flags, use: guardexec run FLAGS -c TEXT", args[0])
	}
	return options, args, nil
}

// interruptShell dies of SIGINT if the parent is a shell, which reports 130 in
// either case but breaks off its loop or script only in this one.
func interruptShell() {
	parent, _ := proc.Find(os.Getppid())
	if slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh", "fish"}, parent.Name) {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // another thread may be the one to get it
	}
}
