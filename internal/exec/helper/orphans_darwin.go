package helper

import "syscall"

// macOS gives orphans to launchd, so they are found by session instead.
const adoptsOrphans = false

func adoptOrphans(*syscall.SysProcAttr) error { return nil }
