package launcher

import (
	"bytes"
	"io"
	"strings"
)

const (
	maxMark = 8192
	// maxNoise is how much of the launcher's own output is kept for a message.
	maxNoise = 2048
)

// sieve takes the marks out of one stream. It passes on what lies between
// markStarted and markExit, and keeps the end of the rest as noise.
type sieve struct {
	out    io.Writer
	prefix []byte
	found  func(kind, detail string)
	// held is the end of the input so far, if a mark may begin there.
	held    []byte
	passing bool
	noise   []byte
}

func (s *sieve) Write(data []byte) (int, error) {
	rest := data
	if len(s.held) > 0 {
		rest, s.held = append(s.held, data...), nil
	}
	for len(rest) > 0 {
		at := s.nextMark(rest)
		if err := s.pass(rest[:at]); err != nil {
			return 0, err
		}
		mark, after, whole := bytes.Cut(rest[at:], []byte(markEnd))
		if !whole && len(mark) > maxMark {
			return len(data), s.pass(mark)
		}
		if !whole {
			s.held = bytes.Clone(mark)
			break
		}
		kind, detail, _ := strings.Cut(string(mark[len(s.prefix):]), " ")
		s.passing = kind == markStarted
		s.found(kind, detail)
		rest = after
	}
	return len(data), nil
}

// nextMark returns where a mark begins or may begin, else the length of data.
func (s *sieve) nextMark(data []byte) int {
	if at := bytes.Index(data, s.prefix); at >= 0 {
		return at
	}
	for at := max(0, len(data)-len(s.prefix)); at < len(data); at++ {
		if bytes.HasPrefix(s.prefix, data[at:]) {
			return at
		}
	}
	return len(data)
}

func (s *sieve) pass(data []byte) error {
	if s.passing && len(data) > 0 {
		_, err := s.out.Write(data)
		return err
	}
	s.noise = append(s.noise, data...)
	s.noise = s.noise[max(0, len(s.noise)-maxNoise):]
	return nil
}
