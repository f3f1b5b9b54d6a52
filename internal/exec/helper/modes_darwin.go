package helper

import "syscall"

const getModes, setModes = syscall.TIOCGETA, syscall.TIOCSETA
