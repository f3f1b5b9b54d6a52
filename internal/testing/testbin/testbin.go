// Package testbin gives tests the real binary and a throw-away user to run it as.
package testbin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Path returns the guardexec binary, built from this checkout as it is shipped. No guardexec-hook lies beside it.
func Path(t testing.TB) string { return built(t, alone) }

// PairID is the identity of the build that [Pair] returns.
const PairID = "identity-of-the-tests"

// Pair returns a guardexec that has its guardexec-hook beside it.
func Pair(t testing.TB) string { return built(t, pair) }

var (
	alone = sync.OnceValues(func() (string, error) { return build("test", "-ldflags=-s -w", "./cmd/guardexec") })
	pair  = sync.OnceValues(func() (string, error) {
		identity := "-X github.com/guardexec/guardexec/internal/buildinfo.id=" + PairID
		return build("test/pair", "-ldflags=-s -w "+identity, "./cmd/guardexec", "./cmd/guardexec-hook")
	})
)

func built(t testing.TB, once func() (string, error)) string {
	t.Helper()
	path, err := once()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build shares one output below bin/ between test packages, so that only the first links.
func build(dir string, args ...string) (string, error) {
	modFile, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	root := filepath.Dir(string(modFile))
	binary := filepath.Join(root, "bin", dir, "guardexec")
	unlock, err := statefile.Lock(context.Background(), binary+".lock", 10*time.Minute)
	if err != nil {
		return "", err
	}
	defer unlock()
	compile := exec.Command("go", append([]string{"build", "-o", filepath.Dir(binary) + "/"}, args...)...)
	compile.Dir = root
	compile.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building guardexec: %w\n%s", err, output)
	}
	return filepath.EvalSymlinks(binary)
}

// User is an empty home with a git project in it.
type User struct {
	Home    string
	Project string
	// Env is a clean environment for that home.
	Env []string

	binary  string
	standIn sync.Once
}

// NewUser makes a user that disappears, with its service, when the test ends.
// Its PATH starts with the binary's directory and then ~/bin, for stand-ins.
func NewUser(t testing.TB) *User {
	t.Helper()
	return NewUserOf(t, Path(t))
}

// NewUserOf is NewUser with another binary.
func NewUserOf(t testing.TB, binary string) *User {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	user, err := SetUp(dir, binary)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(user.StopService)
	return user
}

// SetUp makes a user below dir, for callers that manage its end themselves.
func SetUp(dir, binary string) (*User, error) {
	home := filepath.Join(dir, "home")
	user := &User{binary: binary, Home: home, Project: filepath.Join(home, "project"), Env: []string{
		"HOME=" + home,
		"PATH=" + filepath.Dir(binary) + ":" + filepath.Join(home, "bin") + ":/usr/local/bin:/usr/bin:/bin",
		"LANG=C.UTF-8",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}}
	if err := errors.Join(os.MkdirAll(user.Project, 0o755), os.MkdirAll(filepath.Join(home, "bin"), 0o755)); err != nil {
		return nil, err
	}
	if output, err := user.command("git", "init", "-q", "-b", "main", "--template=").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("git init: %w\n%s", err, output)
	}
	return user, nil
}

// Command prepares guardexec to run as this user, in the project.
func (u *User) Command(args ...string) *exec.Cmd { return u.command(u.binary, args...) }

func (u *User) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = u.Project, u.Env
	return cmd
}

// Write creates a file at a path relative to the home. It is executable, so
// that it can be a script or a stand-in.
func (u *User) Write(t testing.TB, path, content string) {
	t.Helper()
	if err := statefile.Replace(filepath.Join(u.Home, path), []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

// StopService ends the user's service, if one was started.
func (u *User) StopService() {
	if _, err := os.Stat(filepath.Join(u.Home, ".local", "state", "guardexec")); err == nil {
		_ = u.Command("stop").Run() // tests of stop check its result themselves
	}
}
