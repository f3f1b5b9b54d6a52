package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/proc"
)

// adoptOrphans keeps every process that the test causes below it, so that it
// finds them all and can signal no other.
func adoptOrphans(t *testing.T) {
	t.Helper()
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
}

// descendants returns the living ones whose arguments pass a test.
func descendants(match func(args []string) bool) []proc.Process {
	table, _ := proc.List()
	return slices.DeleteFunc(proc.Descendants(table, os.Getpid()), func(p proc.Process) bool {
		args, _ := proc.Args(p.PID)
		return p.Zombie || len(args) == 0 || !match(args)
	})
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

type faults struct{ ServicesKilled, JobsKilled, HelpersKilled, DisksFilled int }

func (s *soak) startFaults(disk string) (stop func() faults) {
	pause := 150 * time.Millisecond
	if *full {
		pause = 2 * time.Second
	}
	stopped, done := make(chan struct{}), make(chan faults)
	go func() {
		var count faults
		random := rand.New(rand.NewPCG(*seed, 0))
		killOne := func(match func(args []string) bool) int {
			found := descendants(match)
			if len(found) == 0 {
				return 0
			}
			found[random.IntN(len(found))].Signal(syscall.SIGKILL)
			return 1
		}
		for round := 0; ; round++ {
			select {
			case <-stopped:
				done <- count
				return
			case <-time.After(pause/2 + time.Duration(random.Int64N(int64(pause)))):
			}
			count.JobsKilled += killOne(func(args []string) bool { return args[0] == "guardexec-job" })
			count.HelpersKilled += killOne(func(args []string) bool { return args[0] == "guardexec-helper" })
			if round%6 == 1 {
				count.ServicesKilled += killOne(func(args []string) bool { return slices.Equal(args[1:], []string{"serve"}) })
			}
			if round%12 == 4 && disk != "" {
				fillFor(disk, pause)
				count.DisksFilled++
			}
		}
	}()
	return func() faults {
		close(stopped)
		return <-done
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
	all := func([]string) bool { return true }
	for deadline := time.Now().Add(time.Minute); len(descendants(all)) > 0 && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		s.user.StopService()
	}
	for _, left := range descendants(all) {
		args, _ := proc.Args(left.PID)
		s.t.Errorf("a process is left: %q", args)
		left.Signal(syscall.SIGKILL)
	}
}
