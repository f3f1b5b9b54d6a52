package gate

import "golang.org/x/sys/unix"

const x32 = 0x40000000

// addressMask keeps the bits of a pointer that address memory.
const addressMask = 1<<64 - 1

// abis lists every way into the kernel. Old kernels also take the 64-bit
// numbers with the x32 bit, and the x32 numbers without it.
func abis() []abi {
	return []abi{
		{arch: unix.AUDIT_ARCH_X86_64, execve: 59, execveat: 322, ioctl: 16, pointer: 8, register: 8},
		{arch: unix.AUDIT_ARCH_X86_64, execve: x32 | 520, execveat: x32 | 545, ioctl: x32 | 514, pointer: 4, register: 8},
		{arch: unix.AUDIT_ARCH_X86_64, execve: x32 | 59, execveat: x32 | 322, ioctl: x32 | 16, pointer: 8, register: 8},
		{arch: unix.AUDIT_ARCH_X86_64, execve: 520, execveat: 545, ioctl: 514, pointer: 4, register: 8},
		{arch: unix.AUDIT_ARCH_I386, execve: 11, execveat: 358, ioctl: 54, pointer: 4, register: 4},
	}
}
