package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// A stream is what a file descriptor leads to.
type stream struct {
	kind Stdin
	// texts lists what reading it may give, if it is not a file.
	texts []value.Value
	// files holds the keys of the files or pipes that it reads or writes.
	files []string
	taint value.Taint
	// hosts is set for a network connection.
	hosts []string
	// reader is the first statement that had the stream as its input, after
	// which others cannot tell how much is left. It is set in place.
	reader *syntax.Stmt
}

type descriptor struct {
	number int
	*stream
}

// anyDescriptor stands for those that bash picks itself, as in {name}>file.
const anyDescriptor = -1

func (s state) stream(fd int) *stream {
	for _, d := range s.streams {
		if d.number == fd {
			return d.stream
		}
	}
	return &stream{kind: StdinInherited}
}

func (s state) isOpen(fd int) bool {
	return slices.ContainsFunc(s.streams, func(d descriptor) bool { return d.number == fd })
}

// withStream sets a descriptor; nil gives it back to the caller.
func (s state) withStream(fd int, to *stream) state {
	s.streams = slices.DeleteFunc(slices.Clone(s.streams), func(d descriptor) bool { return d.number == fd })
	if to != nil {
		s.streams = append(s.streams, descriptor{fd, to})
	}
	return s
}

// restoreStreams undoes the redirects that led from before to during. What
// exec has done to other descriptors stays.
func (s state) restoreStreams(before, during state) state {
	for _, d := range during.streams {
		switch {
		case d.number == anyDescriptor || slices.Contains(before.streams, d):
		case before.isOpen(d.number):
			s = s.withStream(d.number, before.stream(d.number))
		default:
			s = s.withStream(d.number, nil)
		}
	}
	return s
}

func mergeStreams(x, y []descriptor) []descriptor {
	if slices.Equal(x, y) {
		return x
	}
	merged := slices.Clone(x)
	for _, d := range y {
		i := slices.IndexFunc(merged, func(m descriptor) bool { return m.number == d.number })
		if i < 0 {
			merged = append(merged, d)
		} else {
			merged[i].stream = merged[i].merge(d.stream)
		}
	}
	return merged
}

// merge returns s itself if it already covers t.
func (s *stream) merge(t *stream) *stream {
	merged := &stream{
		kind: s.kind, texts: mergeValues("…", s.texts, t.texts, maxAlternatives), files: addNew(s.files, t.files...),
		taint: s.taint.Union(t.taint), hosts: addNew(s.hosts, t.hosts...), reader: s.reader,
	}
	if t.kind != s.kind && s.kind != StdinNetwork && s.kind != StdinPipe {
		merged.kind = StdinPipe
		merged.texts = append(slices.Clip(merged.texts), value.Unknown("…", value.Any))
	}
	if t.kind == StdinNetwork {
		merged.kind = StdinNetwork
	}
	if merged.kind == s.kind && slices.EqualFunc(merged.texts, s.texts, value.Value.Equal) &&
		len(merged.files) == len(s.files) && len(merged.taint) == len(s.taint) && len(merged.hosts) == len(s.hosts) {
		return s
	}
	return merged
}

// inputTaint returns the sources of what a descriptor gives.
func (r *run) inputTaint(fd int) value.Taint {
	s := r.stream(fd)
	taint := s.taint.Union(value.TaintOf(s.texts))
	for _, key := range s.files {
		if f := r.files.Get(key); f != nil {
			taint = taint.Union(f.taint).Union(value.TaintOf(f.contents))
		}
	}
	return taint
}

// input returns the texts that a descriptor may give. What a file on disk
// holds is left unknown: it may be secret, and the facts are logged.
func (r *run) input(fd int) ([]value.Value, value.Taint) {
	s, taint := r.stream(fd), r.inputTaint(fd)
	texts := slices.Clone(s.texts)
	unknown := s.kind == StdinInherited || s.kind == StdinNetwork
	for _, key := range s.files {
		f := r.files.Get(key)
		if f != nil {
			texts = append(texts, f.contents...)
		}
		unknown = unknown || f == nil || !r.onlyWritten(key, f)
	}
	if s.reader != nil && s.reader != r.stmt {
		unknown = unknown || slices.ContainsFunc(texts, func(v value.Value) bool { return !v.Many && v.Text != "" })
	}
	if unknown || len(texts) == 0 && s.kind != StdinClosed {
		texts = append(texts, value.Unknown("(input)", value.Any))
	}
	if len(texts) == 0 {
		texts = []value.Value{{}}
	}
	for i := range texts {
		texts[i] = texts[i].With(taint)
	}
	return texts, taint
}

// onlyWritten reports whether a file holds nothing but its listed contents.
func (r *run) onlyWritten(key string, f *file) bool {
	return !f.edited && len(f.copies)+len(f.links) == 0 && (!f.original || r.stat(key).Kind == disk.Missing)
}

// consumeInput notes that the current statement may have read its input.
func (r *run) consumeInput(fd int) {
	if s := r.stream(fd); s.reader == nil {
		s.reader = r.stmt
	}
}

// captured reports whether anything follows what is written to a descriptor.
func (s state) captured(fd int) bool {
	return slices.ContainsFunc(s.streams, func(d descriptor) bool { return d.number == fd && len(d.files) > 0 })
}

// emit writes one of texts to a descriptor.
func (r *run) emit(fd int, texts ...value.Value) {
	keys := r.stream(fd).files
	for _, key := range keys {
		r.appendTo(key, texts, len(keys) > 1)
	}
}

func (r *run) appendTo(key string, texts []value.Value, maybe bool) {
	r.change(key, func(f *file) {
		before := f.contents
		if len(before) == 0 {
			before = []value.Value{{}}
		}
		var grown []value.Value
		for _, old := range before {
			for _, text := range texts {
				if glued := !strings.HasSuffix(old.Text, "\n") && (old.Many || text.Many); old.Text != "" {
					if text = value.Concat(old, text); glued {
						text = text.Blur("…")
					}
				}
				r.spendOn(text.Text)
				grown = append(grown, text.With(old.Taint))
			}
		}
		if maybe {
			grown = append(grown, before...)
		}
		f.contents = mergeValues("…", nil, grown, maxAlternatives)
	})
}
