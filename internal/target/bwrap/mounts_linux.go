package bwrap

import (
	"errors"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// linkGitCopies mounts a link to each copy over its real file, which bubblewrap
// cannot, and gives up the capabilities that it got for that. Where the mounts are
// refused, the real files stay read-only. The calling thread must be the one to exec.
func linkGitCopies(real []string) error {
	runtime.LockOSThread()
	if unix.Unshare(unix.CLONE_NEWNS) == nil {
		for i, file := range real {
			link, err := unix.OpenTree(unix.AT_FDCWD, copiesInside+"/"+strconv.Itoa(i)+".link", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_SYMLINK_NOFOLLOW)
			if err == nil {
				_ = unix.MoveMount(link, "", unix.AT_FDCWD, file, unix.MOVE_MOUNT_F_EMPTY_PATH)
			}
		}
	}
	for _, capability := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP} {
		_ = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) // no_new_privs holds without it
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}
