// Package bwrap confines a command with bubblewrap.
//
// The file system keeps its paths, so that what was judged outside means the
// same inside. Only the temp directories differ: /tmp is the session's, and /var/tmp
// and /run are private, in memory, and gone after each command. A command has its own
// PID namespace and no capabilities, and cannot type into the terminal.
//
// To protect them, .guardexec and .git/hooks are created, empty, where they are missing.
// A mount cannot hold a symbolic link, .git/commondir, or the link file of a worktree
// that is not mounted, so those are restored when the command ends.
//
// Git writes to a copy of the repository's configuration. When the command ends,
// settings that can run nothing are kept, and so is a remote's address if a command
// such as git remote add gives it.
package bwrap

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/target/proxy"
	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// Config describes a sandbox. Paths are absolute, and need not exist.
type Config struct {
	Home string
	// Workspace lists the directories that are writable except for their git
	// hooks, git configuration and .guardexec. The main one comes first.
	Workspace []string
	// Writable, Readable and Hidden are the operator's additions. Hidden holds patterns.
	Writable, Readable, Hidden []string
	// Guard lists guardexec's own files, which no setting can show.
	Guard []string
	// Frozen lists files that guardexec reads settings from, which no setting makes writable.
	Frozen []string
	// ProgramPath is where bubblewrap and git are looked for.
	ProgramPath string
	// Env is the operator's environment, never a request's.
	Env environ.List
	// Network shares the host's. Without it, the only way out is the proxy, which always opens AllowHosts.
	Network    bool
	AllowHosts []proxy.Pattern
	Session    Session

	usage usage
}

func isolation(network bool) []string {
	args := []string{"--unshare-all", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	if network {
		args = append(args, "--share-net")
	}
	return args
}

// working holds the paths of the bubblewraps that have made a sandbox.
var working sync.Map

// Available reports why no sandbox can be made here, by making one.
func (s Config) Available(ctx context.Context) error {
	bwrap, err := s.bwrap()
	if _, known := working.Load(bwrap); known || err != nil || s.Session.heldBy(bwrap) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	probe := exec.CommandContext(ctx, bwrap, append(isolation(false), "/bin/sh", "-c", ":")...)
	probe.Env, probe.Dir, probe.WaitDelay = []string{}, "/", time.Second
	if output, err := probe.CombinedOutput(); err != nil {
		return unavailable(fmt.Sprintf("%s cannot make one here (%v): %.500s%s", bwrap, err, safetext.Line(strings.TrimSpace(string(output))), namespaceAdvice(os.DirFS("/proc/sys"))))
	}
	working.Store(bwrap, true)
	return nil
}

func (s Config) bwrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", unavailable("bubblewrap needs Linux")
	}
	if path, found := stage.FindProgram("bwrap", s.ProgramPath, slices.Concat(s.Workspace, s.Writable)); found {
		return path, nil
	}
	return "", unavailable("bwrap is not on PATH; install bubblewrap")
}

func unavailable(why string) error {
	return fmt.Errorf(`the sandbox ([sandbox] backend = "bwrap") is unavailable, and nothing runs on the host in its place: %s`, why)
}
