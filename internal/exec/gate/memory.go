//go:build linux && (amd64 || arm64)

package gate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// chunkSize divides every page size, so a chunk is mapped whole or not at all.
	chunkSize = 4096
	// maxVector is the most that the kernel takes for arguments and environment.
	maxVector = 6 << 20
)

// memory reads another process. It keeps the chunks that it has read, because
// the strings of one exec mostly lie side by side.
type memory struct {
	pid    int
	chunks [16]chunk
	oldest int
}

type chunk struct {
	start uint64
	data  *[chunkSize]byte
}

// spareChunks saves most of what an exec would allocate.
var spareChunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// forget gives up the chunks. What was read stays good, since it was copied.
func (m *memory) forget() {
	for i, c := range m.chunks {
		if c.data != nil {
			spareChunks.Put(c.data)
			m.chunks[i] = chunk{}
		}
	}
}

// from returns the bytes from address to the end of its chunk. They hold until the next call.
func (m *memory) from(address uint64) ([]byte, error) {
	address &= addressMask
	offset := address % chunkSize
	start := address - offset
	for i := range m.chunks {
		if c := &m.chunks[i]; c.data != nil && c.start == start {
			return c.data[offset:], nil
		}
	}
	data := spareChunks.Get().(*[chunkSize]byte)
	local := []unix.Iovec{{Base: &data[0], Len: chunkSize}}
	_, err := unix.ProcessVMReadv(m.pid, local, []unix.RemoteIovec{{Base: uintptr(start), Len: chunkSize}}, 0)
	if errors.Is(err, unix.EFAULT) {
		return nil, kernelError{unix.EFAULT}
	}
	if err != nil {
		return nil, unreadable(err)
	}
	if old := m.chunks[m.oldest].data; old != nil {
		spareChunks.Put(old)
	}
	m.chunks[m.oldest] = chunk{start, data}
	m.oldest = (m.oldest + 1) % len(m.chunks)
	return data[offset:], nil
}

// text reads a C string, and fails with tooLong if it is longer than limit.
func (m *memory) text(address uint64, limit int, tooLong unix.Errno) (string, error) {
	var head []byte
	for len(head) <= limit {
		data, err := m.from(address + uint64(len(head)))
		if err != nil {
			return "", err
		}
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return string(head) + string(data[:end]), nil
		}
		head = append(head, data...)
	}
	return "", kernelError{tooLong}
}

func (m *memory) pointer(address uint64, size int) (uint64, error) {
	var word [8]byte
	for have := 0; have < size; {
		data, err := m.from(address + uint64(have))
		if err != nil {
			return 0, err
		}
		have += copy(word[have:size], data)
	}
	return binary.LittleEndian.Uint64(word[:]), nil
}

// vector reads a list like argv, whose pointers have the given size.
func (m *memory) vector(address uint64, size int) ([]string, error) {
	if address == 0 {
		return nil, nil
	}
	list := make([]string, 0, 16)
	for room := maxVector; room > 0; address += uint64(size) {
		entry, err := m.pointer(address, size)
		if err != nil || entry == 0 {
			return list, err
		}
		text, err := m.text(entry, room, unix.E2BIG)
		if err != nil {
			return nil, err
		}
		list = append(list, text)
		room -= len(text) + 1 + size
	}
	return nil, kernelError{unix.E2BIG}
}
