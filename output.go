package guardexec

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/secrets"
)

// output is the caller's end of a run: its own streams, or a capture.
type output struct {
	options        RunOptions
	emit           func(Event)
	stdout, stderr io.Writer
	captured       *capture.Capture
	live           []io.Closer
	// watch is set if masks may reach the caller's stdout, and savesData if that is a file of its own.
	watch     *maskWatch
	savesData bool
}

func (g *Guard) newOutput(p *plan, values []secrets.Secret, options RunOptions, emit func(Event)) *output {
	o := &output{options: options, emit: emit, stdout: options.Stdout, stderr: options.Stderr}
	if o.stdout != nil || o.stderr != nil {
		o.watchMasks(p.request.SecretRefs)
		return o
	}
	mask := g.maskingAll(p, values)
	o.captured = capture.New(capture.Options{SavePath: filepath.Join(p.config.Dirs.OutputDir(), p.id+".log"), Filter: mask})
	o.stdout, o.stderr = o.captured.Stdout(), o.captured.Stderr()
	if options.OnEvent != nil {
		announced := func(stream string, kept io.Writer) io.Writer {
			live := capture.NewLive(capture.WriterFunc(func(text []byte) {
				emit(Event{Type: EventOutput, ID: p.id, Stream: stream, Data: string(text)})
			}), mask)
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
		o.reportMasks(result)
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

// maskingAll is for output that a model reads. It also masks the secrets that
// the request did not name, and tokens of well-known shapes.
func (g *Guard) maskingAll(p *plan, values []secrets.Secret) capture.Filter {
	return secrets.NewMasker(slices.Concat(values, secretconf.Resolver(p.config, g.env).AtHand())).Writer
}

// maskedLog returns the writer for a job's log, which is read as captured output is.
func (g *Guard) maskedLog(p *plan, values []secrets.Secret, log io.Writer) io.WriteCloser {
	mask := g.maskingAll(p, values)
	if len(values) > 0 {
		// Readers clean the log without knowing the secrets, so it must be clean already.
		return capture.NewLive(log, mask)
	}
	return mask(log)
}

// masksOutput reports whether all that the command prints passes maskingAll.
// On a terminal, programs colour and wrap their output, which can split a token.
func masksOutput(request Request, options RunOptions) bool {
	return options.Stdout == nil && options.Stderr == nil && !request.Pty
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
