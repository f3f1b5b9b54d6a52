package service

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/service/serverapi"
)

// dirsVariable tells a process that Start spawned where its files are.
const dirsVariable = "GUARDEXEC_SERVICE_DIRS"

// Spawned is the main function of a process that Start spawned.
func Spawned(tasks []Task, nats serverapi.Start) (exitCode int) {
	if err := serveSpawned(tasks, nats); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func serveSpawned(tasks []Task, nats serverapi.Start) error {
	proc.CloseInherited()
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
	return Serve(ctx, cfg, Options{Tasks: tasks, NATS: nats, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), onDemand: true})
}
