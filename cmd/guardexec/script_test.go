package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// TestScript runs the transcripts against the real binary.
//
// Each starts in $PROJECT, a new git repository in the new home $WORK/home, so
// a file of the archive is named like home/project/Makefile. $HOME/bin is on
// PATH, and the files that the archive puts there are executable.
func TestScript(t *testing.T) {
	binary := testbin.Path(t)
	areas, err := filepath.Glob("testdata/script/*")
	if err != nil || len(areas) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, area := range areas {
		t.Run(filepath.Base(area), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:                 area,
				Setup:               func(env *testscript.Env) error { return setUpScript(env, binary) },
				RequireExplicitExec: true,
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"need":    needCommand,
					"exits":   exitsCommand,
					"await":   awaitCommand,
					"capture": captureCommand,
				},
			})
		})
	}
}

func setUpScript(env *testscript.Env, binary string) error {
	user, err := testbin.SetUp(env.WorkDir, binary)
	if err != nil {
		return err
	}
	env.Vars = append(env.Vars, user.Env...)
	env.Setenv("PROJECT", user.Project)
	env.Values[testKey{}] = env.T()
	env.Cd = user.Project
	env.Defer(user.StopService)
	standIns, err := filepath.Glob(filepath.Join(user.Home, "bin", "*"))
	for _, standIn := range standIns {
		err = errors.Join(err, os.Chmod(standIn, 0o755))
	}
	return err
}

type testKey struct{}

// needCommand is "need PROGRAM...": like testbin.Need, it skips the transcript, or fails in CI.
func needCommand(ts *testscript.TestScript, _ bool, programs []string) {
	for _, program := range programs {
		_, err := exec.LookPath(program)
		if t, ok := ts.Value(testKey{}).(testscript.T); ok && err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
		ts.Check(err)
	}
}

// exitsCommand is "exits STATUS PROGRAM ARG...": exec with an exact exit status.
func exitsCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// awaitCommand is "await REGEXP PROGRAM ARG...": exec until stdout matches.
func awaitCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: await REGEXP PROGRAM ARG...")
	}
	pattern := regexp.MustCompile("(?m)" + args[0])
	deadline := time.Now().Add(time.Minute)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := ts.Exec(args[1], args[2:]...)
		if pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s (%v)", args[0], err)
		}
		time.Sleep(pause)
	}
}

// captureCommand is "capture NAME FILE REGEXP": it sets the variable NAME to the
// last group of the first match in a file, stdout or stderr.
func captureCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: capture NAME FILE REGEXP")
	}
	match := regexp.MustCompile(fmt.Sprintf("(?m)%s", args[2])).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no match for %s in %s", args[2], args[1])
	}
	ts.Setenv(args[0], strings.TrimSpace(match[len(match)-1]))
}
