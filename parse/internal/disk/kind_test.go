package disk

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"
)

func TestKindAgreesWithStatOnceItListsADirectory(t *testing.T) {
	dir := t.TempDir() + "/"
	err := errors.Join(os.Mkdir(dir+"folder", 0o755), os.Symlink("0", dir+"link"), syscall.Mkfifo(dir+"pipe", 0o600))
	var names []string
	for i := range 300 {
		names = append(names, fmt.Sprint(i))
		err = errors.Join(err, os.WriteFile(dir+names[i], nil, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	view := New("", nil)
	for _, name := range append(names, "folder", "link", "pipe", "absent", "folder/299") {
		if got, want := view.Kind(dir+name), New("", nil).Stat(dir+name).Kind; got != want {
			t.Errorf("%s is of kind %d, want %d", name, got, want)
		}
	}
	if len(view.infos) > len(names)/2 {
		t.Errorf("%d files were looked at one by one", len(view.infos))
	}
}
