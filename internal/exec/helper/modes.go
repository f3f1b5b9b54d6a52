package helper

import (
	"strconv"
	"syscall"
	"unsafe"
)

// borrowed is a person's terminal whose modes the caller has changed.
type borrowed struct {
	fd            int
	before, after syscall.Termios
}

// Borrow calls change on a terminal, and returns the Guard message that can undo it.
func Borrow(fd int, change func() error) (Message, error) {
	b := borrowed{fd: fd}
	if errno := modes(fd, getModes, &b.before); errno != 0 {
		return Message{}, errno
	}
	if err := change(); err != nil {
		return Message{}, err
	}
	_ = modes(fd, getModes, &b.after) // it worked a moment ago
	order := Message{Kind: Guard, Files: []int{fd}}
	for _, value := range append(bytesOf(&b.before), bytesOf(&b.after)...) {
		order.Text = append(order.Text, strconv.Itoa(int(value)))
	}
	return order, nil
}

func borrowedFrom(order Message) *borrowed {
	b := &borrowed{}
	size := len(bytesOf(&b.before))
	if len(order.Files) != 1 || len(order.Text) != 2*size {
		return nil
	}
	var raw []byte
	for _, text := range order.Text {
		value, _ := strconv.Atoi(text)
		raw = append(raw, byte(value))
	}
	b.fd = order.Files[0]
	copy(bytesOf(&b.before), raw)
	copy(bytesOf(&b.after), raw[size:])
	return b
}

// giveBack restores the modes, unless a shell has set its own by now.
func (b *borrowed) giveBack() {
	var now syscall.Termios
	if b != nil && modes(b.fd, getModes, &now) == 0 && now == b.after {
		_ = modes(b.fd, setModes, &b.before) // a terminal that has hung up needs nothing
	}
}

func (b *borrowed) close() {
	if b != nil {
		syscall.Close(b.fd)
	}
}

func modes(fd int, request uintptr, value *syscall.Termios) syscall.Errno {
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(value)))
	return errno
}

func bytesOf(value *syscall.Termios) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
