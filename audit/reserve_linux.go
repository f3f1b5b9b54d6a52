package audit

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/guardexec/guardexec/internal/files/statefile"
	"golang.org/x/sys/unix"
)

// reserveSize is room for the records of a few hundred commands.
const reserveSize = 512 << 10

// keepReserve keeps blocks allocated past the end of file, so that a user whose
// disk is full can still run the command that frees it. Unlike the space of a
// deleted spare file, they cannot be taken by whatever is filling the disk.
// It returns false when the disk has no room to top them up.
func keepReserve(file *os.File, info fs.FileInfo) bool {
	const blockSize = 512
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Blocks*blockSize-info.Size() >= reserveSize*3/4 {
		return true
	}
	return !statefile.DiskIsFull(unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, info.Size(), reserveSize))
}
