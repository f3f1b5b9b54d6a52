package gitstate

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math"
	"os"
	"sort"
	"strconv"
	"strings"
)

const (
	maxObject = 64 << 20
	// maxDepth bounds chains of deltas and of directories.
	maxDepth = 256

	modeTree      = 0o40000
	modeFile      = 0o100644
	modeProgram   = 0o100755
	modeSubmodule = 0o160000
	modeLink      = 0o120000
)

type treeEntry struct {
	mode uint32
	id   ID
}

type tree map[string]treeEntry

func (r *Repository) tree(id ID) tree {
	kind, data := r.object(id, 0)
	if kind != "tree" {
		return nil
	}
	entries := make(tree, len(data)/40)
	for text := string(data); text != ""; {
		head, rest, _ := strings.Cut(text, "\x00")
		octal, name, _ := strings.Cut(head, " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < len(id) {
			return nil
		}
		entries[name], text = treeEntry{uint32(mode), ID(rest[:len(id)])}, rest[len(id):]
	}
	return entries
}

type commit struct {
	tree    ID
	parents []ID
	time    int64
}

// commit returns the zero value for what is no commit or cannot be read.
func (r *Repository) commit(id ID) commit {
	c, seen := r.commits[id]
	if seen {
		return c
	}
	if kind, data := r.object(id, 0); kind == "commit" {
		header, _, _ := strings.Cut(string(data), "\n\n")
		for line := range strings.SplitSeq(header, "\n") {
			switch key, value, _ := strings.Cut(line, " "); key {
			case "tree":
				c.tree = parseID(value)
			case "parent":
				c.parents = append(c.parents, parseID(value))
			case "committer":
				seconds, _, _ := strings.Cut(strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:]), " ")
				c.time, _ = strconv.ParseInt(seconds, 10, 64) // it only orders a search
			}
		}
	}
	r.commits[id] = c
	return c
}

// object returns an empty kind for what cannot be read.
func (r *Repository) object(id ID, depth int) (kind string, data []byte) {
	if id == "" {
		return "", nil
	}
	name := hex.EncodeToString([]byte(id))
	for _, store := range r.objectStores() {
		if file, _, err := openRegular(store + "/" + name[:2] + "/" + name[2:]); err == nil {
			header, data, _ := bytes.Cut(r.inflate(bufio.NewReader(file)), []byte{0})
			_ = file.Close()
			kind, _, _ = strings.Cut(string(header), " ")
			return kind, data
		}
	}
	for _, p := range r.openPacks() {
		if at, found := p.find(id); found {
			return r.unpack(p, at, depth)
		}
	}
	return "", nil
}

func (r *Repository) objectStores() []string {
	return r.stores.get(func() []string {
		stores := []string{r.Common + "/objects"}
		for line := range strings.Lines(readText(stores[0] + "/info/alternates")) {
			stores = append(stores, resolve(stores[0], line))
		}
		return stores
	})
}

func (r *Repository) inflate(in *bufio.Reader) []byte {
	var err error
	if reused, ok := r.inflater.(zlib.Resetter); ok {
		err = reused.Reset(in, nil)
	} else {
		r.inflater, err = zlib.NewReader(in)
	}
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(r.inflater, maxObject+1))
	if err != nil || len(data) > maxObject {
		return nil
	}
	return data
}

// pack is a pair of files of gitformat-pack(5).
type pack struct{ index, data *os.File }

func (r *Repository) openPacks() []pack {
	return r.packs.get(func() (packs []pack) {
		for _, store := range r.objectStores() {
			for _, name := range namesIn(store + "/pack") {
				if stem, isIndex := strings.CutSuffix(store+"/pack/"+name, ".idx"); isIndex {
					if p := (pack{r.hold(stem + ".idx"), r.hold(stem + ".pack")}); p.index != nil && p.data != nil {
						packs = append(packs, p)
					}
				}
			}
		}
		return packs
	})
}

// hold opens a file until the view is closed, or returns nil.
func (r *Repository) hold(name string) *os.File {
	file, _, err := openRegular(name)
	if err == nil {
		r.view.closers = append(r.view.closers, file.Close)
	}
	return file
}

func (p pack) find(id ID) (offset int64, found bool) {
	const namesStart = 8 + 256*4
	head := readAt(p.index, 0, namesStart)
	if len(head) < namesStart || string(head[:8]) != "\xfftOc\x00\x00\x00\x02" {
		return 0, false
	}
	upTo := func(first int) int64 { return int64(binary.BigEndian.Uint32(head[8+4*first:])) }
	low, count, size := int64(0), upTo(255), int64(len(id))
	if id[0] > 0 {
		low = upTo(int(id[0]) - 1)
	}
	i, found := sort.Find(int(upTo(int(id[0]))-low), func(i int) int {
		return strings.Compare(string(id), string(readAt(p.index, namesStart+(low+int64(i))*size, len(id))))
	})
	offsets := namesStart + count*(size+4)
	short := readAt(p.index, offsets+4*(low+int64(i)), 4)
	if !found || len(short) < 4 {
		return 0, false
	}
	if offset = int64(binary.BigEndian.Uint32(short)); offset <= math.MaxInt32 {
		return offset, true
	}
	long := readAt(p.index, offsets+4*count+8*(offset&math.MaxInt32), 8)
	if len(long) < 8 {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(long) & math.MaxInt64), true
}

var packedKinds = [8]string{1: "commit", 2: "tree", 3: "blob", 4: "tag"}

func (r *Repository) unpack(p pack, at int64, depth int) (kind string, data []byte) {
	const deltaByOffset, deltaByID = 6, 7
	head := readAt(p.data, at, 64)
	_, used := binary.Uvarint(head) // the kind and the size
	if used <= 0 || depth > maxDepth {
		return "", nil
	}
	var base []byte
	code := head[0] >> 4 & 7
	switch kind = packedKinds[code]; {
	case code == deltaByOffset:
		distance, more := offsetNumber(head[used:])
		kind, base = r.unpack(p, at-distance, depth+1)
		used += more
	case code == deltaByID && len(head) >= used+r.idSize():
		kind, base = r.object(ID(head[used:][:r.idSize()]), depth+1)
		used += r.idSize()
	}
	if kind == "" {
		return "", nil
	}
	data = r.inflate(bufio.NewReader(io.NewSectionReader(p.data, at+int64(used), 2*maxObject)))
	if code >= deltaByOffset {
		data = applyDelta(base, data)
	}
	if data == nil {
		return "", nil
	}
	return kind, data
}

// applyDelta returns nil for a malformed delta.
func applyDelta(base, delta []byte) []byte {
	in := bytes.NewBuffer(delta)
	_, _ = binary.ReadUvarint(in) // the size of the base
	size, err := binary.ReadUvarint(in)
	if err != nil || size > maxObject {
		return nil
	}
	out := make([]byte, 0, size)
	for in.Len() > 0 && uint64(len(out)) < size {
		op, _ := in.ReadByte()
		if op < 0x80 {
			out = append(out, in.Next(int(op))...)
			continue
		}
		var fields uint64 // four bytes of offset, then three of length
		for bit := range 7 {
			if op>>bit&1 != 0 {
				b, _ := in.ReadByte()
				fields |= uint64(b) << (8 * bit)
			}
		}
		from, length := fields&math.MaxUint32, fields>>32
		if length == 0 {
			length = 1 << 16
		}
		if from+length > uint64(len(base)) {
			return nil
		}
		out = append(out, base[from:from+length]...)
	}
	if uint64(len(out)) != size {
		return nil
	}
	return out
}
