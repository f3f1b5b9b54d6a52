package audit

import (
	"fmt"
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
func TestTheReserveOutlastsAFullDisk(t *testing.T) {
	disk := os.Getenv("AUDIT_TEST_MOUNT_ON")
	if disk == "" {
		t.Parallel()
		runInNamespace(t)
		return
	}
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=2m"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	log := Open(filepath.Join(disk, "audit"), Options{FileSize: 256 << 10})
	add(t, log, allowed("before"))
	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 2<<20), 0o600); !statefile.DiskIsFull(err) {
		t.Fatalf("the disk is not full: %v", err)
	}

	record, written := allowed(strings.Repeat("x", 700)), 0
	record.Input = []byte(`"` + strings.Repeat("i", 4000) + `"`)
	err := log.Append(t.Context(), record)
	for ; err == nil; err = log.Append(t.Context(), record) {
		written++
	}
	if !statefile.DiskIsFull(err) || written < 300 {
		t.Fatalf("after %d records: %v", written, err)
	}

	check(t, os.Remove(filler))
	add(t, log, record)
	if chain := verified(t, log); chain.Last < uint64(written) {
		t.Errorf("got %+v", chain)
	}
}

func runInNamespace(t *testing.T) {
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "AUDIT_TEST_MOUNT_ON="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	switch {
	case child.ProcessState == nil, strings.Contains(string(output), "--- SKIP"):
		testbin.NeedFeature(t, fmt.Errorf("this machine gives the test no namespace to mount in: %s", output))
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	}
}
