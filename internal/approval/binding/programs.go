package binding

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/parse"
)

// programs holds the digests of large compiled programs by fileVersion. Hashing
// one again after the vote would take longer than all else before the start.
var programs sync.Map

// fileVersion changes with any write, since no call can set the change time.
type fileVersion struct {
	path    string
	inode   uint64
	size    int64
	changed unix.Timespec
}

// versionOf reports false for a file that is always read afresh. That includes
// one changed so lately that another write could get the same coarse timestamp.
func versionOf(file parse.File) (fileVersion, bool) {
	const large, settled = 1 << 20, 5 * time.Second
	var info unix.Stat_t
	if file.Role != parse.FileExecutable || file.SHA256 != "" || unix.Stat(file.Path, &info) != nil {
		return fileVersion{}, false
	}
	version := fileVersion{path: file.Path, inode: info.Ino, size: info.Size, changed: info.Ctim}
	return version, info.Size >= large && time.Since(time.Unix(info.Ctim.Unix())) > settled
}
