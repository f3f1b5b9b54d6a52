package soak

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/engine"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/rules/layers"
	"github.com/guardexec/guardexec/internal/rules/warm"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/service"
)

// patience is for anything that must happen in the end, on a machine that is saturated.
const patience = 3 * time.Minute

// await tries until there is no error, and returns the last one if that never happens.
func await(try func() error) error {
	for deadline, pause := time.Now().Add(patience), 5*time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a home with the whole engine and service, in this process.
type machine struct {
	*engine.Engine
	t          testing.TB
	name, home string
	log        *slog.Logger
	// on is held for reading while the machine works, and for writing while it is off.
	on   sync.RWMutex
	stop func()
}

// sharedPolicy reads each machine's own policy, and compiles equal ones once.
type sharedPolicy struct {
	pipeline.Evaluator
	cache *warm.Cache
}

func (s sharedPolicy) Policy(view scope.View) (pipeline.Policy, error) {
	inForce, err := layers.InForce(view.Config, view.Project)
	if err != nil {
		return nil, err
	}
	return s.cache.LoadAlone(inForce)
}

func (f *fleet) newMachine(name string) *machine {
	m := &machine{t: f.t, name: name, home: filepath.Join(f.dir, name), log: f.log.With("machine", name), stop: func() {}}
	m.write("project/.git/HEAD", "ref: refs/heads/topic\n")
	m.write("project/README.md", "# A project\n")
	// A request that expired in a long run would be recorded after the witness has read the log.
	m.write(".config/guardexec/config.toml", "[approvals]\nexpiry = '2h'\n")
	var err error
	m.Engine, err = engine.New(scope.Options{
		Dir: m.home + "/project", Env: []string{"HOME=" + m.home, "PATH=/usr/bin:/bin"}, SystemDir: m.home + "/etc", Agent: "agent",
	})
	check(f.t, err)
	m.Evaluator = sharedPolicy{m.Evaluator, &f.policies}
	return m
}

func (m *machine) write(path, content string) {
	check(m.t, statefile.Replace(filepath.Join(m.home, path), []byte(content), 0o600))
}

func (m *machine) config() *config.Config {
	settings, err := config.Load(m.Scope.Operator.Dirs)
	check(m.t, err)
	return settings
}

// start runs the service. Nothing may be recorded while it is off, which would start it as a process.
func (m *machine) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := m.Serve(ctx, engine.ServeOptions{Log: m.log}); err != nil {
			m.t.Errorf("%s: %v", m.name, err)
		}
	})
	m.stop = func() {
		cancel()
		serving.Wait()
	}
	settings := m.config()
	check(m.t, await(func() error {
		_, err := service.Running(settings)
		return err
	}))
}

// whileOff lets the machine finish its work, and turns it off for a while.
func (m *machine) whileOff(do func()) {
	m.on.Lock()
	defer m.on.Unlock()
	m.awaitShipped()
	m.stop()
	do()
	m.start()
}

// awaitShipped waits for the machine's own shipper, and gives it no help.
func (m *machine) awaitShipped() {
	settings := m.config()
	check(m.t, await(func() error {
		head, err := auditlog.Log(settings).Head()
		if shipped := auditlog.Shipped(settings); err == nil && shipped != head {
			return fmt.Errorf("%s has shipped up to %+v, and its log ends at %+v", m.name, shipped, head)
		}
		return err
	}))
}

// replaceDir copies as a backup program does, with modes and times.
func replaceDir(t testing.TB, to, from string) {
	check(t, os.RemoveAll(to))
	if output, err := exec.Command("cp", "-a", from, to).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
