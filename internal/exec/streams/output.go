package streams

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/secrets"
)

// Wiring connects a command to the caller, or to a job's process.
type Wiring struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Foreground     bool
	// Attended is set when a person is at the command's terminal.
	Attended bool
	// Captured and Bounded repeat the caller's options, for a guardexec that runs the command elsewhere.
	Captured, Bounded bool
	Signals           <-chan os.Signal
	Timeout           time.Duration
	Emit              func(api.Event)
	// Screen, if set, follows the output of a pseudo-terminal that nobody attends.
	Screen *terminal.Headless
	JobID  string
}

// Output is the caller's end of a run: its own streams, or a capture.
type Output struct {
	request        api.Request
	options        api.RunOptions
	timeout        time.Duration
	stdout, stderr io.Writer
	captured       *capture.Capture
	live           []io.Closer
	// watch is set if masks may reach the caller's stdout, and savesData if that is a file of its own.
	watch     *maskWatch
	savesData bool
}

// NewOutput returns the caller's end of the request with this id. The masker is for captured
// output, which is saved in the usual directory unless saveIn names another.
func NewOutput(id, saveIn string, request api.Request, settings *config.Config, masker func() *secrets.Masker, options api.RunOptions) *Output {
	o := &Output{request: request, options: options, stdout: options.Stdout, stderr: options.Stderr, timeout: api.Milliseconds(request.TimeoutMs)}
	if limits := settings.Run; options.Bounded {
		o.timeout = min(max(cmp.Or(o.timeout, time.Duration(limits.Timeout)), time.Duration(limits.MinTimeout)), time.Duration(limits.MaxTimeout))
	}
	if !options.Captured() {
		o.watchMasks(request.SecretRefs)
		return o
	}
	mask := masker().Writer
	o.captured = capture.New(capture.Options{SavePath: filepath.Join(cmp.Or(saveIn, settings.Dirs.OutputDir()), id+".log"), Filter: mask})
	o.stdout, o.stderr = o.captured.Stdout(), o.captured.Stderr()
	if options.OnEvent != nil {
		announced := func(stream string, kept io.Writer) io.Writer {
			live := capture.NewLive(capture.WriterFunc(func(text []byte) {
				options.OnEvent(api.Event{Type: api.EventOutput, ID: id, Stream: stream, Data: string(text)})
			}), mask)
			o.live = append(o.live, live)
			return io.MultiWriter(kept, live)
		}
		o.stdout, o.stderr = announced("stdout", o.stdout), announced("stderr", o.stderr)
	}
	return o
}

// MayBecomeJob is false where the timeout would come first.
func (o *Output) MayBecomeJob() bool {
	after := o.request.BackgroundAfter()
	return o.request.Background || after > 0 && (o.timeout == 0 || after < o.timeout)
}

// Foreground connects a command that runs while the caller waits.
func (o *Output) Foreground() Wiring {
	w := Wiring{
		Stdin: o.options.Stdin, Stdout: o.stdout, Stderr: o.stderr, Foreground: o.options.Foreground, Signals: o.options.Signals,
		Timeout: o.timeout, Captured: o.captured != nil, Bounded: o.options.Bounded, Emit: api.AuthorizeOptions{OnEvent: o.options.OnEvent}.Emit,
		Attended: o.captured == nil && cmp.Or(terminal.Real(o.options.Stdin), terminal.Real(o.stdout)) != nil,
	}
	if o.request.Stdin != "" {
		w.Stdin = strings.NewReader(o.request.Stdin)
	}
	return w
}

// Finish puts what was captured into the result.
func (o *Output) Finish(result *api.Result) {
	if o.captured == nil {
		o.reportMasks(result)
		return
	}
	for _, live := range o.live {
		_ = live.Close() // its writer cannot fail
	}
	kept := o.captured.Finish()
	result.Stdout, result.Stderr, result.Truncated, result.FullOutputPath = kept.Stdout, kept.Stderr, kept.Truncated, kept.SavedPath
	result.Warn(kept.Warning)
}

// Masking hides a run's own secrets, and changes nothing else.
func Masking(values []secrets.Secret) capture.Filter {
	return func(out io.Writer) io.WriteCloser {
		if len(values) == 0 {
			return unclosed{out}
		}
		return secrets.NewRedactor(out, values)
	}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
