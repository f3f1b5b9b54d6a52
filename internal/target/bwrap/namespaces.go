package bwrap

import (
	"io/fs"
	"strings"
)

// namespaceAdvice names the kernel setting, if there is one, that keeps bubblewrap
// from making a user namespace. settings is /proc/sys.
func namespaceAdvice(settings fs.FS) string {
	for _, obstacle := range []struct{ file, value, advice string }{
		{"user/max_user_namespaces", "0", "user.max_user_namespaces is 0: raise it with sysctl"},
		{"kernel/unprivileged_userns_clone", "0", "kernel.unprivileged_userns_clone is 0: set it to 1 with sysctl"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1",
			"AppArmor restricts user namespaces, as on Ubuntu 24.04: as root, put `profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` after a line `abi <abi/4.0>,` in /etc/apparmor.d/bwrap and run `systemctl reload apparmor`, or set kernel.apparmor_restrict_unprivileged_userns to 0 with sysctl"},
	} {
		if value, err := fs.ReadFile(settings, obstacle.file); err == nil && strings.TrimSpace(string(value)) == obstacle.value {
			return ". " + obstacle.advice
		}
	}
	return ""
}
