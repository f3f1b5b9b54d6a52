package secrets

// matcher is an Aho-Corasick automaton over every form of every secret. It
// does not see line breaks, so it also finds a value that a terminal gave CRLF
// line ends or that an encoder wrapped.
//
// The libraries for this match within one buffer; masking a stream also needs
// to know, at a buffer's end, how much of it could still become a match.
type matcher struct {
	// nodes is a trie. Index 0 is the root, and stands for "none" in links.
	nodes []node
	// fromRoot holds the root's children, since most bytes are read there.
	fromRoot [256]int32
	// starts has a bit for each pair of bytes that can begin a match.
	starts  [1 << 16 / 64]uint64
	longest int32
}

type node struct {
	child, sibling int32
	// fallback is the node of the longest proper suffix that is in the trie.
	fallback int32
	// matched is the length of the longest form that ends here, of the secret
	// with the index secret.
	matched, secret int32
	// open is the length of the longest suffix that more bytes could complete.
	open  int32
	label byte
}

func isLineBreak(b byte) bool { return b == '\n' || b == '\r' }

func newMatcher(secrets []Secret) *matcher {
	m := &matcher{nodes: make([]node, 1)}
	for index, secret := range secrets {
		for _, form := range forms(secret.Value) {
			m.insert(form, int32(index))
		}
	}
	for child := m.nodes[0].child; child != 0; child = m.nodes[child].sibling {
		m.fromRoot[m.nodes[child].label] = child
		m.markStarts(child)
	}
	m.link()
	return m
}

func (m *matcher) insert(form string, secret int32) {
	var at, depth int32
	for _, b := range []byte(form) {
		if isLineBreak(b) {
			continue
		}
		next := m.child(at, b)
		if next == 0 {
			next = int32(len(m.nodes))
			m.nodes = append(m.nodes, node{label: b, sibling: m.nodes[at].child})
			m.nodes[at].child, m.nodes[at].open = next, depth
		}
		at, depth = next, depth+1
	}
	if m.nodes[at].matched == 0 {
		m.nodes[at].matched, m.nodes[at].secret = depth, secret
	}
	m.longest = max(m.longest, depth)
}

func (m *matcher) markStarts(first int32) {
	for second := range 256 {
		if m.nodes[first].matched > 0 || isLineBreak(byte(second)) || m.child(first, byte(second)) != 0 {
			pair := int(m.nodes[first].label)<<8 | second
			m.starts[pair/64] |= 1 << (pair % 64)
		}
	}
}

// link sets the fallbacks, breadth first, and what each node gets from its own.
func (m *matcher) link() {
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for index := m.nodes[parent].child; index != 0; index = m.nodes[index].sibling {
			queue = append(queue, index)
			if parent == 0 {
				continue
			}
			n := &m.nodes[index]
			n.fallback = m.step(m.nodes[parent].fallback, n.label)
			suffix := m.nodes[n.fallback]
			if n.matched == 0 {
				n.matched, n.secret = suffix.matched, suffix.secret
			}
			n.open = max(n.open, suffix.open)
		}
	}
}

func (m *matcher) child(parent int32, b byte) int32 {
	index := m.nodes[parent].child
	for index != 0 && m.nodes[index].label != b {
		index = m.nodes[index].sibling
	}
	return index
}

func (m *matcher) step(at int32, b byte) int32 {
	for ; at != 0; at = m.nodes[at].fallback {
		if next := m.child(at, b); next != 0 {
			return next
		}
	}
	return m.fromRoot[b]
}

// skip returns how many leading bytes of data cannot begin a match.
func (m *matcher) skip(data []byte) int {
	for i := 1; i < len(data); i++ {
		pair := uint(data[i-1])<<8 | uint(data[i])
		if m.starts[pair/64]&(1<<(pair%64)) != 0 {
			return i - 1
		}
	}
	return len(data) - 1
}
