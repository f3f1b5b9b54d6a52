package service

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/config"
)

// dirsVariable marks a process that Start spawned, and tells it where its files are.
const dirsVariable = "GUARDEXEC_SERVICE_DIRS"

// reenters is set once this executable is known to call Reenter.
var reenters atomic.Bool

// Reenter turns this process into the service if Start spawned it, and then
// never returns. Call it from a package init, so that a program which embeds
// the library can be its own service.
func Reenter(tasks func() []Task) {
	reenters.Store(true)
	if len(os.Args) != 2 || os.Args[1] != "serve" || os.Getenv(dirsVariable) == "" {
		return
	}
	if err := serveSpawned(tasks()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveSpawned(tasks []Task) error {
	closeInherited()
	var dirs config.Dirs
	if err := json.Unmarshal([]byte(os.Getenv(dirsVariable)), &dirs); err != nil {
		return fmt.Errorf("%s: %w", dirsVariable, err)
	}
	if err := os.Unsetenv(dirsVariable); err != nil {
		return err
	}
	cfg, err := config.Load(dirs)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return Serve(ctx, cfg, Options{Tasks: tasks, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), onDemand: true})
}

// closeInherited closes what the caller's own parent left open. A pipe kept
// here would make whoever reads it wait for as long as the service lives.
// Go marks all that it opens close-on-exec, so the rest was inherited.
func closeInherited() {
	entries, _ := os.ReadDir("/dev/fd") // without the directory there is nothing to go by
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd <= syscall.Stderr {
			continue
		}
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
