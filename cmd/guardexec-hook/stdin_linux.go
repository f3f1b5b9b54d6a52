package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// replaceStdin keeps the payload off the disk, since it may hold secrets.
func replaceStdin(payload []byte) error {
	fd, err := unix.MemfdCreate("payload", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "payload")
	_, err = file.WriteAt(payload, 0)
	return errors.Join(err, unix.Dup3(fd, 0, 0), file.Close())
}
