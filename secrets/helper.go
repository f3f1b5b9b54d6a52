package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/config/environ"
)

const defaultHelperTimeout = 30 * time.Second

// findHelper looks only in absolute directories, so that what runs never
// depends on the directory of a request.
func (r Resolver) findHelper(name, program string) (string, error) {
	candidates := []string{program}
	if filepath.Base(program) == program {
		candidates = nil
		for _, dir := range filepath.SplitList(environ.List(r.Env).Get("PATH")) {
			candidates = append(candidates, filepath.Join(dir, program))
		}
	}
	for _, path := range candidates {
		if _, err := exec.LookPath(path); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("secret %s: its helper %s is not on PATH or is not an executable's absolute path", name, program)
}

// askHelper discards the helper's stderr, which could quote the value.
func (r Resolver) askHelper(ctx context.Context, name string, source Source) (string, error) {
	path, err := r.findHelper(name, source.Command[0])
	if err != nil {
		return "", err
	}
	timeout := cmp.Or(source.Timeout, defaultHelperTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	output := boundedOutput{overflow: stop}
	helper := exec.CommandContext(ctx, path, source.Command[1:]...)
	helper.Dir, helper.Env, helper.Stdout = r.HelperDir, append([]string{}, r.Env...), &output
	helper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	helper.Cancel = func() error { return syscall.Kill(-helper.Process.Pid, syscall.SIGKILL) }
	// A helper may start an agent, such as gpg's, that keeps the pipe open.
	helper.WaitDelay = 500 * time.Millisecond

	err = helper.Run()
	if ctx.Err() != nil {
		return "", fmt.Errorf("secret %s: its helper %s was stopped: %w", name, path, context.Cause(ctx))
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("secret %s: its helper %s failed (%w); a person can run it to see why", name, path, err)
	}
	return FromText(output.data), nil
}

// boundedOutput stops a helper that prints more than any value.
type boundedOutput struct {
	data     []byte
	overflow context.CancelCauseFunc
}

func (b *boundedOutput) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > MaxValueSize+len("\r\n") {
		err := fmt.Errorf("its output is past the limit of %d bytes", MaxValueSize)
		b.overflow(err)
		return 0, err
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
