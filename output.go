package guardexec

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/capture"
	"github.com/guardexec/guardexec/internal/terminal"
	"github.com/guardexec/guardexec/secrets"
)

// output is the caller's end of a run: its own streams, or a capture.
type output struct {
	options        RunOptions
	emit           func(Event)
	stdout, stderr io.Writer
	captured       *capture.Capture
	live           []io.Closer
}

func newOutput(p *plan, values []secrets.Secret, options RunOptions, emit func(Event)) *output {
	o := &output{options: options, emit: emit, stdout: options.Stdout, stderr: options.Stderr}
	if o.stdout != nil || o.stderr != nil {
		return o
	}
	o.captured = capture.New(capture.Options{SavePath: filepath.Join(p.config.Dirs.OutputDir(), p.id+".log"), Filter: masking(values)})
	o.stdout, o.stderr = o.captured.Stdout(), o.captured.Stderr()
	if options.OnEvent != nil {
		announced := func(stream string, kept io.Writer) io.Writer {
			live := capture.NewLive(capture.WriterFunc(func(text []byte) {
				emit(Event{Type: EventOutput, ID: p.id, Stream: stream, Data: string(text)})
			}), masking(values))
			o.live = append(o.live, live)
			return io.MultiWriter(kept, live)
		}
		o.stdout, o.stderr = announced("stdout", o.stdout), announced("stderr", o.stderr)
	}
	return o
}

// foreground connects a command that runs while the caller waits.
func (o *output) foreground(p *plan) wiring {
	w := wiring{
		stdin: o.options.Stdin, stdout: o.stdout, stderr: o.stderr,
		foreground: o.options.Foreground, signals: o.options.Signals, timeout: p.timeout(o.options.Bounded), emit: o.emit,
		attended: o.captured == nil && cmp.Or(terminal.Real(o.options.Stdin), terminal.Real(o.stdout)) != nil,
	}
	if p.request.Stdin != "" {
		w.stdin = strings.NewReader(p.request.Stdin)
	}
	return w
}

func (o *output) finish(result *Result) {
	if o.captured == nil {
		return
	}
	for _, live := range o.live {
		_ = live.Close() // its writer cannot fail
	}
	kept := o.captured.Finish()
	result.Stdout, result.Stderr, result.Truncated, result.FullOutputPath = kept.Stdout, kept.Stderr, kept.Truncated, kept.SavedPath
	result.warn(kept.Warning)
}

// carriesData reports whether stdin is a pipe, a socket, a file or the like,
// as opposed to a terminal or nothing.
func carriesData(stdin io.Reader) bool {
	if file, ok := stdin.(*os.File); ok {
		info, err := file.Stat()
		return err == nil && info.Mode()&fs.ModeCharDevice == 0
	}
	return stdin != nil
}

// warn adds the warnings that are new.
func (r *Result) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" && !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func masking(values []secrets.Secret) capture.Filter {
	return func(out io.Writer) io.WriteCloser {
		if len(values) == 0 {
			return unclosed{out}
		}
		return secrets.NewRedactor(out, values)
	}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
