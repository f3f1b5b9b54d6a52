package bwrap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/target/reach"
	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/runner"
)

// settingDropped is the failure of a command that would pass for a success, although a change of its was not kept.
const settingDropped runner.Failure = "sandbox"

// bwrap passes no signal on and dies of each. It ignores them instead, and
// the command gets its own from the runner or the terminal.
const ignoreSignals = `trap '' HUP INT QUIT TERM USR1 USR2; exec "$@"`

// extraFD is the first descriptor after the orders, the filter and this program, where the command's own ExtraFiles start.
const extraFD = 6

// Run is a command's stay in the sandbox.
type Run struct {
	config Config
	layout *layout
	link   *stage.Link
	copies *gitCopies
	// enter is the program and arguments that join the session's loopback, if it is joined.
	enter []string
	// files follow the command's own, and cleanUps run when it has ended.
	files    []*os.File
	cleanUps []func()
	warnings []string
}

// Wrap changes command, which has these facts, so that it runs in the sandbox.
func (s Config) Wrap(ctx context.Context, command *runner.Command, facts parse.Facts, connections Connections) (*Run, error) {
	bwrap, err := s.bwrap()
	if err != nil {
		return nil, err
	}
	s.usage = usageOf(facts)
	s.usage.dirs = append(s.usage.dirs, command.Dir)
	run := &Run{config: s}
	if err = s.Session.use(); err == nil {
		run.layout, err = s.layout()
	}
	if err != nil {
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	if err := run.layout.checkWorktrees(facts); err != nil {
		return nil, err
	}
	// Offline, cargo builds from the host's registry as it is. It can fetch only into one of the workspace's own.
	fetches := slices.ContainsFunc(facts.Commands, func(c parse.Command) bool { return c.Program == "cargo" && reach.Installs(c) })
	if fetches || exists(filepath.Join(s.cacheDir(), "cargo/registry")) {
		command.Env = environ.List(command.Env).With("CARGO_HOME", cacheInside+"/cargo")
	}
	if err := run.wrap(ctx, bwrap, command, connections); err != nil {
		run.cleanUp()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	return run, nil
}

func (r *Run) wrap(ctx context.Context, bwrap string, command *runner.Command, connections Connections) error {
	// pass gives a file to the programs on the way, and returns its descriptor there.
	pass := func(file *os.File) string {
		r.files = append(r.files, file)
		return strconv.Itoa(extraFD + len(command.ExtraFiles) + len(r.files) - 1)
	}
	r.joinSession(ctx, bwrap, pass)
	var proxyOrders []string
	if !r.config.Network {
		way, err := r.config.openWayOut(ctx, connections)
		if err != nil {
			return err
		}
		r.cleanUps, proxyOrders = append(r.cleanUps, way.stop), append([]string{pass(way.inside)}, way.orders...)
	}
	linking, err := r.copyGitConfigs(bwrap)
	if err != nil {
		return err
	}
	filter, self, err := filterAndSelf()
	r.cleanUps = append(r.cleanUps, func() { closeAll([]*os.File{filter, self}) })
	if err != nil {
		return err
	}
	ownFiles := slices.Repeat([]string{"file"}, len(command.ExtraFiles))
	if r.link, err = stage.Open([]string{command.Dir}, command.Argv, command.Env, ownFiles, proxyOrders, r.copies.real); err != nil {
		return err
	}
	command.ExtraFiles = slices.Concat([]*os.File{r.link.File(), filter, self}, command.ExtraFiles, r.files)
	command.Argv = slices.Concat([]string{"/bin/sh", "-c", ignoreSignals, "sh"}, r.enter, []string{bwrap},
		isolation(r.config.Network || r.enter != nil), r.layout.args(), linking,
		[]string{"--chdir", "/", "--seccomp", "4", "--symlink", "/proc/self/fd/5", role.Sandbox, role.Sandbox})
	command.Env = []string{}
	return nil
}

// joinSession keeps the session in use, and enters its loopback unless the host's is shared.
func (r *Run) joinSession(ctx context.Context, bwrap string, pass func(*os.File) string) {
	stay, namespaces, err := r.config.Session.join(ctx, bwrap)
	if err == nil {
		r.cleanUps = append(r.cleanUps, func() { closeAll(namespaces); stay.Close() })
	}
	nsenter, found := stage.FindProgram("nsenter", r.config.ProgramPath+":"+environ.DefaultPath, slices.Concat(r.config.Workspace, r.config.Writable))
	switch {
	case r.config.Network:
	case !found:
		r.warnings = append(r.warnings, "this command cannot reach the servers of its session's other commands; install util-linux, for nsenter")
	case err != nil || len(namespaces) != 2:
		r.warnings = append(r.warnings, fmt.Sprintf("this command cannot reach the servers of its session's other commands: %v", err))
	default:
		r.enter = []string{nsenter, "--preserve-credentials", "--user=/proc/self/fd/" + pass(namespaces[0]), "--net=/proc/self/fd/" + pass(namespaces[1]), "--"}
	}
}

// copyGitConfigs returns bubblewrap's options for the copies. One that is set-user-ID gives no capability.
func (r *Run) copyGitConfigs(bwrap string) (options []string, err error) {
	r.copies = &gitCopies{}
	if info, err := os.Stat(bwrap); err != nil || info.Mode()&fs.ModeSetuid != 0 || len(r.layout.gitConfigs) == 0 {
		return nil, err
	}
	r.copies, err = r.config.copyGitConfigs(r.layout.gitConfigs)
	return []string{"--bind", r.copies.dir, copiesInside, "--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_SETPCAP"}, err
}

// filterAndSelf opens the seccomp filter and this program.
func filterAndSelf() (filter, self *os.File, err error) {
	filter, feed, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	_, writeErr := feed.Write(gate.TerminalFilter())
	self, err = os.Open("/proc/self/exe")
	return filter, self, errors.Join(writeErr, feed.Close(), err)
}

func (r *Run) cleanUp() {
	for _, cleanUp := range r.cleanUps {
		cleanUp()
	}
}

// OwnExecs counts sh, nsenter, bwrap, this program, and the command's own.
func (r *Run) OwnExecs() int { return 4 + min(len(r.enter), 1) }

// Finish makes exit that of the command rather than of bubblewrap, and returns
// warnings about what it had to undo.
func (r *Run) Finish(exit *runner.Exit) []string {
	r.cleanUp()
	isBwrap := func(p runner.Process) bool { return p.Name == "bwrap" }
	exit.Detached, exit.Ended = slices.DeleteFunc(exit.Detached, isBwrap), slices.DeleteFunc(exit.Ended, isBwrap)
	switch reports := r.link.Close(); {
	case exit.Failure != "":
	case len(reports) == 0:
		exit.Code, exit.Failure = codeOwnError, runner.SpawnError
		exit.Err = unavailable("bwrap could not set it up, and says why on stderr")
	case len(reports) == 3:
		exit.Failure, exit.Err = runner.Failure(reports[1]), errors.New(reports[2])
	}
	r.warnings = append(r.warnings, r.copies.changedBeside(r.config)...)
	if err := r.copies.carryOver(r.config, r.config.usage.words); err != nil && exit.Code == 0 && exit.Failure == "" {
		exit.Code, exit.Failure, exit.Err = 1, settingDropped, err
	} else if err != nil {
		r.warnings = append(r.warnings, err.Error())
	}
	if r.copies.dir != "" && len(exit.Detached) == 0 {
		_ = os.RemoveAll(r.copies.dir) // else it goes with the session
	}
	for _, path := range r.layout.loose {
		r.warnings = append(r.warnings, path.restore())
	}
	return r.warnings
}
