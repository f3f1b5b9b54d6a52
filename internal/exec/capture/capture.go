package capture

import (
	"io"
	"sync"
)

// Filter wraps a writer of cleaned text. Cleaning can join the parts of a
// secret that an escape sequence had split, so the text must be masked again.
type Filter func(io.Writer) io.WriteCloser

// Options say where captured output goes, besides the Result.
type Options struct {
	// SavePath is the file for the whole output, should it have to be cut.
	SavePath string
	Filter   Filter
}

// Capture collects a command's two streams in bounded memory.
type Capture struct {
	mutex sync.Mutex
	// savedMutex is apart, since a filter may write from a goroutine of its own.
	savedMutex     sync.Mutex
	saved          spill
	stdout, stderr *stream
}

type stream struct {
	capture *Capture
	cleaner *Cleaner
	// filter is for the cleaned text, and rawFilter for what is saved.
	filter, rawFilter io.WriteCloser
	kept              excerpt
}

// Result is what was captured.
type Result struct {
	Stdout, Stderr string
	Truncated      bool
	// SavedPath is set if the output was cut and could be saved.
	SavedPath string
	// Warning says what is missing from the saved output.
	Warning string
}

// New returns an empty Capture.
func New(options Options) *Capture {
	c := &Capture{saved: spill{path: options.SavePath}}
	open := func() *stream {
		s := &stream{capture: c}
		s.filter = options.Filter(&s.kept)
		s.rawFilter = options.Filter(WriterFunc(c.save))
		s.cleaner = NewCleaner(s.filter)
		return s
	}
	c.stdout, c.stderr = open(), open()
	return c
}

// Stdout returns the writer for standard output. It may be used at the same time as Stderr's.
func (c *Capture) Stdout() io.Writer { return c.stdout }

// Stderr returns the writer for standard error.
func (c *Capture) Stderr() io.Writer { return c.stderr }

func (s *stream) Write(data []byte) (int, error) {
	s.capture.mutex.Lock()
	defer s.capture.mutex.Unlock()
	if !s.capture.savedIsFull() {
		_, _ = s.rawFilter.Write(data) // saving reports its errors at the end
	}
	return s.cleaner.Write(data)
}

func (c *Capture) save(data []byte) {
	c.savedMutex.Lock()
	defer c.savedMutex.Unlock()
	c.saved.add(data)
}

func (c *Capture) savedIsFull() bool {
	c.savedMutex.Lock()
	defer c.savedMutex.Unlock()
	return c.saved.full
}

// Finish ends the capture. Nothing may be written after it.
func (c *Capture) Finish() Result {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, s := range []*stream{c.stdout, c.stderr} {
		_, _, _ = s.cleaner.Close(), s.filter.Close(), s.rawFilter.Close() // an excerpt takes everything
	}
	var result Result
	var outCut, errCut bool
	result.Stdout, outCut = c.stdout.kept.within(share(c.stdout.kept.total, c.stderr.kept.total))
	result.Stderr, errCut = c.stderr.kept.within(share(c.stderr.kept.total, c.stdout.kept.total))
	result.Truncated = outCut || errCut
	switch err := c.saved.finish(result.Truncated); {
	case !result.Truncated:
	case err != nil:
		result.Warning = "the full output could not be saved: " + err.Error()
	case c.saved.full:
		result.SavedPath, result.Warning = c.saved.path, "the saved output holds only the first 64 MiB"
	default:
		result.SavedPath = c.saved.path
	}
	return result
}

// Live is a writer that passes cleaned text on at once, prompts included.
type Live struct {
	cleaner *Cleaner
	filter  io.WriteCloser
}

// NewLive returns a Live that writes to out through the filter.
func NewLive(out io.Writer, filter Filter) *Live {
	filtered := filter(out)
	return &Live{cleaner: NewCleaner(filtered), filter: filtered}
}

func (l *Live) Write(data []byte) (int, error) {
	if _, err := l.cleaner.Write(data); err != nil {
		return 0, err
	}
	return len(data), l.cleaner.Flush()
}

// Close passes on what is held back.
func (l *Live) Close() error {
	if err := l.cleaner.Close(); err != nil {
		return err
	}
	return l.filter.Close()
}

// WriterFunc makes a writer of a function that cannot fail. It must not keep the slice.
type WriterFunc func([]byte)

func (f WriterFunc) Write(data []byte) (int, error) {
	if len(data) > 0 {
		f(data)
	}
	return len(data), nil
}
