package service_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// The disk is a small tmpfs in a namespace of the test's own.
func TestApprovalsAndShippingRecoverFromAFullDisk(t *testing.T) {
	if os.Getenv("SERVICE_TEST_IN_NAMESPACE") == "" {
		t.Parallel()
		testbin.Path(t)
		inner := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		inner.Env = append(os.Environ(), "SERVICE_TEST_IN_NAMESPACE=1")
		inner.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		switch output, err := inner.CombinedOutput(); {
		case (inner.Process == nil || strings.Contains(string(output), "--- SKIP")) && os.Getenv("CI") == "":
			t.Skipf("no namespace to mount in: %v\n%s", err, output)
		case err != nil || !strings.Contains(string(output), "--- PASS"):
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	user := testbin.NewUser(t)
	disk := filepath.Join(user.Home, ".local")
	if err := os.MkdirAll(disk, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() {
		user.StopService()
		_ = syscall.Unmount(disk, syscall.MNT_DETACH)
	})
	user.Must(t, "key", "new")
	long := strings.Repeat("x", 5000) // more than a page has left
	first, firstID := user.Ask(t, "-c", "deploy first "+long)
	_, secondID := user.Ask(t, "-c", "deploy second "+long)

	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); !statefile.DiskIsFull(err) {
		t.Fatalf("the disk is not full: %v", err)
	}
	if vote := testbin.Start(t, user.Command("deny", secondID)); vote.Wait() == 0 {
		t.Fatalf("a vote was stored on a full disk: %s", vote)
	}
	user.Must(t, "run", "-c", "echo "+long)
	if doctor := testbin.Start(t, user.Command("doctor")); doctor.Wait() == 0 || !strings.Contains(doctor.String(), "no space left") {
		t.Errorf("doctor on a full disk:\n%s", doctor)
	}

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	user.Must(t, "audit", "flush", "--wait", "1m")
	user.Must(t, "approve", firstID)
	if first.Wait() != 0 {
		t.Errorf("the run that waited through it all: %s", first)
	}
	user.Must(t, "doctor")
}
