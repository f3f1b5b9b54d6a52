package undo

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// The store is a small tmpfs in a namespace of the test's own.
func TestADiskThatFillsAfterTheVerdict(t *testing.T) {
	t.Parallel()
	if os.Getenv("UNDO_TEST_IN_NAMESPACE") == "" {
		inner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		inner.Env = append(os.Environ(), "UNDO_TEST_IN_NAMESPACE=1")
		inner.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := inner.CombinedOutput()
		if inner.Process == nil {
			testbin.NeedFeature(t, err)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, output)
		} else if strings.Contains(string(output), "--- SKIP") {
			t.Skipf("%s", output)
		}
		return
	}
	s := newSite(t, "mkdir d; touch d/{1..2000}")
	if err := os.MkdirAll(s.path(), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"data", "debug.log"} {
		// With no filler the file is chosen and copied. What then finds no room is the record, which lists d.
		for _, filler := range []int{0, 1 << 20} {
			testbin.NeedFeature(t, syscall.Mount("tmpfs", s.path(), "tmpfs", 0, "size=1m"))
			if err := os.WriteFile(s.dir+"/"+file, make([]byte, s.freeSpace()-reserve), 0o600); err != nil {
				t.Fatal(err)
			}
			input := s.input("rm -r d " + file)
			if unsaved := s.Unsaved(input, s.within()); len(unsaved) > 0 {
				t.Errorf("the verdict finds no room for %+v", unsaved)
			}
			_ = os.WriteFile(s.path("filler"), make([]byte, filler), 0o600)
			err := s.Begin(t.Context(), Request{ID: "ff", Input: input, Workspace: s.within()})
			refused := err != nil && strings.Contains(err.Error(), "/data could not be saved for undo: there is no space")
			if s.Has("ff") || file == "data" && !refused || file != "data" && err != nil {
				t.Errorf("%s, %d bytes of filler: recorded: %v, error: %v", file, filler, s.Has("ff"), err)
			}
			if err := syscall.Unmount(s.path(), syscall.MNT_DETACH); err != nil {
				t.Fatal(err)
			}
		}
	}
}
