package secrets

import "math/bits"

// match is a secret's place in a stream, as offsets.
type match struct {
	start, end int64
	secret     int32
}

// scanner runs a matcher over a stream.
type scanner struct {
	*matcher
	at int32
	// end is the length of the stream so far.
	end int64
	// offsets is a ring with the offsets of the latest bytes that the matcher
	// read, and count is how many it has read.
	offsets []int64
	count   int
	// found is in order; matches in it may overlap, but none lies inside another.
	found []match
}

func newScanner(m *matcher) *scanner {
	return &scanner{matcher: m, offsets: make([]int64, 1<<bits.Len32(uint32(m.longest)))}
}

func (s *scanner) feed(data []byte) {
	for i := 0; i < len(data); i++ {
		if s.at == 0 {
			i += s.skip(data[i:])
		}
		offset := s.end + int64(i)
		if isLineBreak(data[i]) {
			if offset-s.back(1) > maxLineBreaks {
				s.at = 0
			}
			continue
		}
		s.at = s.step(s.at, data[i])
		s.offsets[s.count&(len(s.offsets)-1)] = offset
		s.count++
		if n := &s.nodes[s.at]; n.matched > 0 {
			s.add(match{start: s.back(n.matched), end: offset + 1, secret: n.secret})
		}
	}
	s.end += int64(len(data))
}

// back returns the offset of the nth latest byte that the matcher read.
func (s *scanner) back(n int32) int64 {
	return s.offsets[(s.count-int(n))&(len(s.offsets)-1)]
}

func (s *scanner) add(next match) {
	for len(s.found) > 0 && s.found[len(s.found)-1].start >= next.start {
		s.found = s.found[:len(s.found)-1]
	}
	s.found = append(s.found, next)
}

// take removes and returns the matches that begin before limit.
func (s *scanner) take(limit int64) []match {
	n := 0
	for n < len(s.found) && s.found[n].start < limit {
		n++
	}
	taken := s.found[:n]
	s.found = s.found[n:]
	return taken
}

// open returns how many bytes of an unfinished match the stream ends with.
func (s *scanner) open() int32 { return s.nodes[s.at].open }

// settled returns the offset before which no further match can begin.
func (s *scanner) settled() int64 {
	if s.open() == 0 {
		return s.end
	}
	return s.back(s.open())
}
