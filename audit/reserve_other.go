//go:build !linux

package audit

import (
	"io/fs"
	"os"
)

// keepReserve does nothing: the reserve needs Linux's fallocate.
func keepReserve(*os.File, fs.FileInfo) bool { return true }
