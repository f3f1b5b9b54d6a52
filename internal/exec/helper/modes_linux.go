package helper

import "syscall"

const getModes, setModes = syscall.TCGETS, syscall.TCSETS
