package gate

import "golang.org/x/sys/unix"

// addressMask keeps the bits of a pointer that address memory; the top byte is a tag.
const addressMask = 1<<56 - 1

// abis lists every way into the kernel.
func abis() []abi {
	return []abi{
		{arch: unix.AUDIT_ARCH_AARCH64, execve: 221, execveat: 281, ioctl: 29, pointer: 8, register: 8},
		{arch: unix.AUDIT_ARCH_ARM, execve: 11, execveat: 387, ioctl: 54, pointer: 4, register: 4},
	}
}
