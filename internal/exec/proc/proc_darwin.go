package proc

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Self returns a path that executes this program again.
func Self() (string, error) { return os.Executable() }

// List returns every process that this one can see.
func List() ([]Process, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]Process, len(rows))
	for i := range rows {
		table[i] = fromKernel(&rows[i])
	}
	return table, err
}

// Find returns the process with the given PID.
func Find(pid int) (Process, error) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, err
	}
	return fromKernel(row), nil
}

func fromKernel(row *unix.KinfoProc) Process {
	const zombie = 5
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return Process{
		PID: pid, Parent: int(row.Eproc.Ppid), Group: int(row.Eproc.Pgid), Session: session,
		Name:    unix.ByteSliceToString(row.Proc.P_comm[:]),
		Start:   uint64(row.Proc.P_starttime.Nano()),
		Zombie:  row.Proc.P_stat == zombie,
		Ignores: Signals(row.Proc.P_sigignore), Catches: Signals(row.Proc.P_sigcatch),
	}
}

// Args returns the arguments of a process.
func Args(pid int) ([]string, error) {
	// The layout is a count, the program's path, padding, and the arguments.
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil, err
	}
	fields := SplitNUL(data[4:])
	first := min(1, len(fields))
	for first < len(fields) && fields[first] == "" {
		first++
	}
	return fields[first:min(first+int(binary.NativeEndian.Uint32(data)), len(fields))], nil
}

// Executable returns nothing: the process table does not have it.
func Executable(int) string { return "" }

// Pipe returns nothing: the process table does not have it.
func Pipe(int, int) string { return "" }

// StartedThrough returns nothing: the process table does not have it.
func StartedThrough(int) string { return "" }

const descriptorDir = "/dev/fd"

// Owner returns a process's real user id.
func Owner(pid int) (int, error) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, err
	}
	return int(row.Eproc.Pcred.P_ruid), nil
}
