package statefile

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAWaiterNamesASuspendedHolderAndDoesNotWaitItOut(t *testing.T) {
	if path := os.Getenv("STATEFILE_TEST_HOLD"); path != "" {
		unlock, err := Lock(t.Context(), path, 0)
		fmt.Println(err)
		time.Sleep(time.Hour)
		unlock()
		return
	}
	t.Parallel()
	path := filepath.Join(t.TempDir(), "lock")
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "STATEFILE_TEST_HOLD="+path)
	output, err := child.StdoutPipe()
	if err := errors.Join(err, child.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Fatal(line, err)
	}
	if _, err := Lock(t.Context(), path, time.Millisecond); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("pid %d; ", child.Process.Pid)) {
		t.Errorf("got %v", err)
	}
	if err := child.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	_, err = Lock(t.Context(), path, time.Hour)
	if !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), fmt.Sprint("kill -CONT ", child.Process.Pid)) {
		t.Errorf("got %v", err)
	}
}
