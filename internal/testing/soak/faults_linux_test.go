package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/exec/proc"
)

// adoptOrphans keeps every process that the test causes below it, so that it
// finds them all and can signal no other.
func adoptOrphans(t *testing.T) {
	t.Helper()
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
}

type descendant struct {
	proc.Process
	args []string
}

// descendants returns the living ones. It reaps the orphans that have ended,
// which unlike the test's own children are in other sessions.
func descendants() (living []descendant) {
	table, _ := proc.List()
	session, _ := unix.Getsid(0)
	for _, p := range proc.Descendants(table, os.Getpid()) {
		if p.Zombie && p.Parent == os.Getpid() && p.Session != session {
			_, _ = unix.Wait4(p.PID, nil, unix.WNOHANG, nil)
		} else if args, _ := proc.Args(p.PID); !p.Zombie && len(args) > 0 {
			living = append(living, descendant{p, args})
		}
	}
	return living
}

// smallDisk puts the state on a file system of its own, where that is permitted.
func (s *soak) smallDisk(requests int) (dir string) {
	dir = filepath.Join(s.user.Home, ".local")
	if err := os.Mkdir(dir, 0o700); err != nil {
		s.t.Fatal(err)
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dk", 64<<10+64*requests)); err != nil {
		s.t.Logf("the disk is not filled, since none can be mounted: %v", err)
		return ""
	}
	s.t.Cleanup(func() {
		s.user.StopService()
		if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
			s.t.Error(err)
		}
	})
	return dir
}

// faults come after so many requests, not seconds, so a slow machine gets as many.
type faults struct {
	disk  string
	every int

	filling                       sync.Mutex
	services, jobs, helpers, full atomic.Int64
}

func (f *faults) String() string {
	return fmt.Sprintf("%d services, %d jobs, %d helpers; the disk was filled %d times", f.services.Load(), f.jobs.Load(), f.helpers.Load(), f.full.Load())
}

func (f *faults) strike(request int, random *rand.Rand) {
	if request%f.every != 0 {
		return
	}
	round, living := request/f.every, descendants()
	killOne := func(count *atomic.Int64, match func(args []string) bool) {
		if found := slices.DeleteFunc(slices.Clone(living), func(d descendant) bool { return !match(d.args) }); len(found) > 0 {
			found[random.IntN(len(found))].Signal(syscall.SIGKILL)
			count.Add(1)
		}
	}
	killOne(&f.jobs, func(args []string) bool { return args[0] == "guardexec-job" })
	killOne(&f.helpers, func(args []string) bool { return args[0] == "guardexec-helper" })
	if round%6 == 1 {
		killOne(&f.services, func(args []string) bool { return slices.Equal(args[1:], []string{"serve"}) })
	}
	if round%24 == 10 && f.disk != "" {
		f.filling.Lock()
		defer f.filling.Unlock()
		fillFor(f.disk, time.Duration(f.every)*25*time.Millisecond)
		f.full.Add(1)
	}
}

func fillFor(disk string, length time.Duration) {
	filler, err := os.Create(filepath.Join(disk, "filler"))
	if err != nil {
		return
	}
	defer os.Remove(filler.Name())
	defer filler.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	time.Sleep(length)
}

func (s *soak) checkNoProcessIsLeft() {
	for deadline := time.Now().Add(time.Minute); len(descendants()) > 0 && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		s.user.StopService()
	}
	for _, left := range descendants() {
		s.t.Errorf("a process is left: %q", left.args)
		left.Signal(syscall.SIGKILL)
	}
}
