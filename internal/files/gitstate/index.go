package gitstate

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// index is the file of gitformat-index(5). One pass notes where each block of
// entries starts, and only the blocks that are asked about are decoded.
type index struct {
	file    *os.File
	written time.Time
	version uint32
	idSize  int
	blocks  []indexBlock
	// trees holds the id that each directory would get in a commit, where git noted it.
	trees map[string]ID
	// resolved lists the files whose conflicts have been marked as resolved.
	resolved []string
	// unreadable is set for a damaged or split index, which then lists nothing.
	unreadable bool
}

const blockEntries = 256

type indexBlock struct {
	first, previous string // the first name, and the one before it
	start, end      int64
	entries         []indexEntry
}

type indexEntry struct {
	treeEntry
	name string
	// stat holds ten numbers: ctime and mtime in two parts each, device, inode, mode, owner, group and size.
	stat string
	// unsettled is set for a conflict, and for a file that is only meant to be added.
	unsettled bool
	// stage is 1 for the base of a conflict, and 2 and 3 for its sides.
	stage byte
}

const statSize = 40

func (r *Repository) index() *index {
	return r.staged.get(func() *index {
		file, info, err := openRegular(r.Dir + "/index")
		if err != nil {
			return &index{unreadable: !errors.Is(err, fs.ErrNotExist)}
		}
		r.view.closers = append(r.view.closers, file.Close)
		x := &index{file: file, written: info.ModTime(), idSize: r.idSize()}
		if !x.scan(info.Size()) {
			return &index{unreadable: true}
		}
		return x
	})
}

func (x *index) scan(size int64) bool {
	const headerSize = 12
	in := bufio.NewReaderSize(x.file, 64<<10)
	header, err := in.Peek(headerSize)
	if err != nil || string(header[:4]) != "DIRC" {
		return false
	}
	x.version = binary.BigEndian.Uint32(header[4:])
	count, at := int(binary.BigEndian.Uint32(header[8:])), int64(headerSize)
	_, _ = in.Discard(headerSize)
	var name, window []byte
	for i, used := 0, 0; i < count; i++ {
		if len(window)-used < 8<<10 { // more than any entry takes
			_, _ = in.Discard(used)
			window, _ = in.Peek(in.Size())
			used = 0
		}
		if i%blockEntries == 0 {
			x.blocks = append(x.blocks, indexBlock{previous: string(name), start: at})
		}
		var length int
		if name, length = x.step(window[used:], name); length == 0 {
			return false
		}
		used, at = used+length, at+int64(length)
		block := &x.blocks[len(x.blocks)-1]
		if block.end = at; i%blockEntries == 0 {
			block.first = string(name)
		}
	}
	return x.version >= 2 && x.version <= 4 && x.readExtensions(at, size-int64(x.idSize))
}

// step returns the name and the length of the entry that data starts with. The
// length is 0 if it is malformed. The name reuses the memory of the one before.
func (x *index) step(data, previous []byte) (name []byte, length int) {
	at := statSize + x.idSize + 2
	if len(data) < at+2 {
		return nil, 0
	}
	if data[at-2]&0x40 != 0 {
		at += 2 // more flags
	}
	keep := 0
	if x.version == 4 {
		drop, used := offsetNumber(data[at:])
		if keep, at = len(previous)-int(drop), at+used; used == 0 || keep < 0 {
			return nil, 0
		}
	}
	end := bytes.IndexByte(data[at:], 0)
	if length = at + end + 1; x.version < 4 {
		length = (length + 7) &^ 7
	}
	if end < 0 || length > len(data) {
		return nil, 0
	}
	return append(previous[:keep], data[at:at+end]...), length
}

func (x *index) readExtensions(at, end int64) bool {
	for header := make([]byte, 8); at < end; {
		if _, err := x.file.ReadAt(header, at); err != nil {
			return false
		}
		size := int64(binary.BigEndian.Uint32(header[4:]))
		if at += 8; at+size > end || string(header[:4]) == "link" {
			return false
		}
		switch length := int(min(size, maxObject)); string(header[:4]) {
		case "TREE":
			x.trees = map[string]ID{}
			x.readTrees(string(readAt(x.file, at, length)), "", 0)
		case "REUC":
			x.readResolved(string(readAt(x.file, at, length)))
		}
		at += size
	}
	return at == end
}

// readResolved reads records of a name, three modes, and an id for each mode that is not 0.
func (x *index) readResolved(data string) {
	for fields := strings.SplitN(data, "\x00", 5); len(fields) == 5; fields = strings.SplitN(data, "\x00", 5) {
		x.resolved, data = append(x.resolved, fields[0]), fields[4]
		for _, mode := range fields[1:4] {
			if mode != "0" {
				data = data[min(x.idSize, len(data)):]
			}
		}
	}
}

// readTrees reads the note of one directory and those below it, and returns the rest.
func (x *index) readTrees(data, above string, depth int) string {
	name, data, _ := strings.Cut(data, "\x00")
	entries, data, _ := strings.Cut(data, " ")
	count, data, _ := strings.Cut(data, "\n")
	children, err := strconv.Atoi(count)
	if depth > 0 {
		above += name + "/"
	}
	if err != nil || depth > maxDepth {
		return ""
	}
	if !strings.HasPrefix(entries, "-") && len(data) >= x.idSize {
		x.trees[above], data = ID(data[:x.idSize]), data[x.idSize:]
	}
	for ; children > 0 && data != ""; children-- {
		data = x.readTrees(data, above, depth+1)
	}
	return data
}

func (x *index) entries(i int) []indexEntry {
	block := &x.blocks[i]
	if block.entries != nil {
		return block.entries
	}
	data := make([]byte, block.end-block.start)
	if _, err := x.file.ReadAt(data, block.start); err != nil {
		x.unreadable = true
		return nil
	}
	block.entries = make([]indexEntry, 0, blockEntries)
	text, name := string(data), []byte(block.previous)
	for at, length := 0, 0; at < len(data); at += length {
		if name, length = x.step(data[at:], name); length == 0 {
			x.unreadable = true
			break
		}
		flags := data[at+statSize+x.idSize:]
		block.entries = append(block.entries, indexEntry{
			treeEntry: treeEntry{binary.BigEndian.Uint32(data[at+24:]), ID(text[at+statSize:][:x.idSize])},
			name:      string(name), stat: text[at:][:statSize],
			stage:     flags[0] >> 4 & 3,
			unsettled: flags[0]&0x30 != 0 || flags[0]&0x40 != 0 && flags[2]&0x20 != 0,
		})
	}
	return block.entries
}

// from returns the first entry whose name is not before the given one, or nil.
func (x *index) from(name string) *indexEntry {
	after := sort.Search(len(x.blocks), func(i int) bool { return x.blocks[i].first > name })
	for i := max(after-1, 0); i < len(x.blocks); i++ {
		entries := x.entries(i)
		at, _ := slices.BinarySearchFunc(entries, name, func(e indexEntry, name string) int { return strings.Compare(e.name, name) })
		if at < len(entries) {
			return &entries[at]
		}
	}
	return nil
}

func (x *index) find(name string) *indexEntry {
	if entry := x.from(name); entry != nil && entry.name == name {
		return entry
	}
	return nil
}

func (x *index) hasBelow(prefix string) bool {
	entry := x.from(prefix)
	return entry != nil && strings.HasPrefix(entry.name, prefix)
}

// vouchesFor reports whether a file is untouched since git read it. A change in
// the same instant as the index was written would not show in the times.
func (x *index) vouchesFor(entry *indexEntry, st *unix.Stat_t) bool {
	is := func(field int, value int64) bool {
		return binary.BigEndian.Uint32([]byte(entry.stat[4*field:][:4])) == uint32(value) // git keeps the low bits
	}
	changed, changedNanos := st.Ctim.Unix()
	modified, modifiedNanos := st.Mtim.Unix()
	return is(0, changed) && is(1, changedNanos) && is(2, modified) && is(3, modifiedNanos) &&
		is(5, int64(st.Ino)) && is(9, st.Size) && time.Unix(modified, modifiedNanos).Before(x.written)
}

// offsetNumber reads git's encoding of distances, and returns how many bytes it took, or 0.
func offsetNumber(data []byte) (number int64, used int) {
	for i, b := range data[:min(len(data), 8)] {
		if number |= int64(b & 0x7f); b < 0x80 {
			return number, i + 1
		}
		number = (number + 1) << 7
	}
	return 0, 0
}

func readAt(file io.ReaderAt, at int64, size int) []byte {
	data := make([]byte, size)
	n, _ := file.ReadAt(data, at) // callers check the length
	return data[:n]
}
