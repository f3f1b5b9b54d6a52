package bwrap

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

func TestGoReadsTheHostsModulesAndThenItsUsualProxy(t *testing.T) {
	home := t.TempDir()
	write := func(name, text string) {
		if err := statefile.Replace(filepath.Join(home, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	spec := Config{Home: home, Env: environ.List{"PATH=" + home + "/bin"}}
	expect := func(want string) {
		t.Helper()
		if got := spec.Redirect(spec.Env).Get("GOPROXY"); got != want {
			t.Errorf("GOPROXY is %q, want %q", got, want)
		}
	}
	expect("")
	write("go/pkg/mod/cache/download/module", "")
	downloads := "file://" + home + "/go/pkg/mod/cache/download,"
	expect(downloads + "direct")
	write("toolchain/bin/go", "")
	write("toolchain/go.env", "# defaults\nGOPROXY=https://default.example\n")
	if err := os.Symlink("toolchain/bin", home+"/bin"); err != nil {
		t.Fatal(err)
	}
	expect(downloads + "https://default.example")
	write(".config/go/env", "GOPROXY=https://own.example\n")
	expect(downloads + "https://own.example")
}
