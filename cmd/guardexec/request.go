package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/config"
)

// maxRequestBytes leaves room for the largest stdin field with every byte escaped.
const maxRequestBytes = 128 << 20

var errRequestTooLarge = errors.New("the request is past the limit of 128 MiB")

// requestFlags are the flags that fill in a request.
type requestFlags struct {
	app *app
	cmd *cobra.Command

	text, file, cwd, target, node, description string
	env, secrets, watch                        []string
	wait, timeout, idleTimeout, autoBackground config.Duration
	metadata                                   []string
	pty, background, elevated                  bool
}

// addRequestFlags makes a command take -c TEXT, -- PROGRAM ARG... or --request FILE.
func (a *app) addRequestFlags(cmd *cobra.Command) *requestFlags {
	f := &requestFlags{app: a, cmd: cmd}
	a.addOperatorFlags(cmd)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.text, "command", "c", "", "command `text` for bash")
	flags.StringVar(&f.file, "request", "", "`file` with the request as JSON; - is stdin")
	flags.StringVar(&f.cwd, "cwd", "", "working `directory`, absolute or relative to the workspace")
	flags.StringArrayVar(&f.env, "env", nil, "set a variable, as `NAME=value` (repeatable)")
	flags.StringArrayVar(&f.secrets, "secret", nil, "give the command the secret with this `name` (repeatable)")
	flags.Var(&f.wait, "wait", "how long to wait for an approval (default 90s)")
	flags.Var(&f.timeout, "timeout", "end the command after this long")
	flags.Var(&f.idleTimeout, "idle-timeout", "end the command after this long without output")
	flags.BoolVar(&f.pty, "pty", false, "run the command on a pseudo-terminal")
	flags.BoolVar(&f.background, "background", false, "run the command as a job")
	flags.Var(&f.autoBackground, "auto-background", "make the command a job after this long")
	flags.StringArrayVar(&f.watch, "watch", nil, "report lines of a job's output that hold this `text` (repeatable)")
	flags.StringVar(&f.target, "target", "", "`where` to run: auto, host, sandbox or node")
	flags.StringVar(&f.node, "node", "", "`name` of the node to run on")
	flags.BoolVar(&f.elevated, "elevated", false, "ask to run outside the sandbox")
	flags.StringVar(&f.description, "description", "", "`words` that tell an approver what the command is for")
	flags.StringArrayVar(&f.metadata, "metadata", nil, "label the request for the policy and the log, as `NAME=value` (repeatable)")
	return f
}

// request builds the one request that the command line describes.
func (f *requestFlags) request(args []string) (guardexec.Request, error) {
	if len(args) > 0 && f.cmd.ArgsLenAtDash() != 0 {
		return guardexec.Request{}, fmt.Errorf("unexpected argument %q: use -c 'TEXT', or -- PROGRAM ARG", args[0])
	}
	if f.sources(args) != 1 {
		return guardexec.Request{}, errors.New("give exactly one of -c TEXT, -- PROGRAM ARG... and --request FILE")
	}
	request := guardexec.Request{Command: f.text, Argv: args}
	if f.given("request") {
		data, err := f.readFile()
		if err != nil {
			return guardexec.Request{}, err
		}
		if request, err = guardexec.DecodeRequest(data); err != nil {
			return guardexec.Request{}, err
		}
	}
	return request, f.fill(&request)
}

func (f *requestFlags) given(flag string) bool { return f.cmd.Flags().Changed(flag) }

// sources counts the ways in which a command was given.
func (f *requestFlags) sources(args []string) int {
	count := 0
	for _, given := range []bool{f.given("command"), f.given("request"), len(args) > 0} {
		if given {
			count++
		}
	}
	return count
}

func (f *requestFlags) readFile() ([]byte, error) {
	file := f.app.stdin
	if f.file != "-" {
		var err error
		if file, err = os.Open(f.file); err != nil {
			return nil, fmt.Errorf("reading the request: %w", err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, maxRequestBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	if len(data) > maxRequestBytes {
		return nil, errRequestTooLarge
	}
	return data, nil
}

// fill sets the fields of a request whose flags were given.
func (f *requestFlags) fill(request *guardexec.Request) error {
	if err := errors.Join(addEntries(&request.Env, "env", f.env), addEntries(&request.Metadata, "metadata", f.metadata)); err != nil {
		return err
	}
	request.SecretRefs = append(request.SecretRefs, f.secrets...)
	request.Watch = append(request.Watch, f.watch...)
	override(f.given("cwd"), &request.Cwd, f.cwd)
	override(f.given("wait"), &request.WaitMs, new(milliseconds(f.wait)))
	override(f.given("timeout"), &request.TimeoutMs, milliseconds(f.timeout))
	override(f.given("idle-timeout"), &request.IdleTimeoutMs, milliseconds(f.idleTimeout))
	override(f.given("pty"), &request.Pty, f.pty)
	override(f.given("background"), &request.Background, f.background)
	override(f.given("auto-background"), &request.AutoBackgroundMs, new(milliseconds(f.autoBackground)))
	override(f.given("target"), &request.Target, f.target)
	override(f.given("node"), &request.Node, f.node)
	override(f.given("elevated"), &request.Elevated, f.elevated)
	override(f.given("description"), &request.Description, f.description)
	return nil
}

func addEntries(field *map[string]string, flag string, entries []string) error {
	for _, entry := range entries {
		name, value, ok := strings.Cut(entry, "=")
		if !ok {
			return fmt.Errorf("--%s %q is not of the form NAME=value", flag, entry)
		}
		if *field == nil {
			*field = map[string]string{}
		}
		(*field)[name] = value
	}
	return nil
}

func override[T any](given bool, field *T, value T) {
	if given {
		*field = value
	}
}

// milliseconds rounds up, so that a tiny limit does not become none.
func milliseconds(d config.Duration) int64 {
	return (time.Duration(d) + time.Millisecond - 1).Milliseconds()
}
