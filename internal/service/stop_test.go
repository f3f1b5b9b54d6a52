package service

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/config"
)

func TestStopEndsAServiceThatHasYetToDescribeItself(t *testing.T) {
	t.Parallel()
	cfg := &config.Config{Dirs: config.Dirs{State: t.TempDir()}}
	files := filesOf(cfg)
	if err := files.writeEndpoint(&Endpoint{Version: formatVersion, PID: os.Getpid(), Birth: "of the last service"}); err != nil {
		t.Fatal(err)
	}
	lock, err := os.Create(files.lifeLock())
	if err != nil {
		t.Fatal(err)
	}
	starting := exec.Command("sleep", "60")
	starting.ExtraFiles = []*os.File{lock}
	if err := errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), starting.Start(), lock.Close()); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = starting.Process.Kill(), starting.Wait() }()
	pid, described := starting.Process.Pid, make(chan error)
	time.AfterFunc(200*time.Millisecond, func() {
		described <- files.writeEndpoint(&Endpoint{Version: formatVersion, PID: pid, Birth: birthOf(pid)})
	})
	stopped, err := Stop(t.Context(), cfg)
	if err := errors.Join(err, <-described); err != nil || stopped.PID != pid || birthOf(pid) != "" {
		t.Errorf("got %+v, %v", stopped, err)
	}
}
