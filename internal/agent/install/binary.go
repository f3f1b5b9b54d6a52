package install

import (
	"os/exec"

	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/files/realpath"
)

// HookBeside returns the guardexec-hook beside a guardexec, if there is one that would hand its calls to that very file.
func HookBeside(binary string) string {
	hook := buildinfo.Beside(binary, buildinfo.Hook)
	real := realpath.Of(binary)
	if _, err := exec.LookPath(hook); err != nil || real != buildinfo.Beside(real, buildinfo.Full) || realpath.Of(hook) != buildinfo.Beside(real, buildinfo.Hook) {
		return ""
	}
	return hook
}
