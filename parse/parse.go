package parse

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// Text returns the facts about text that bash would run.
//
// Text that cannot be parsed or understood is not an error: it is listed in
// the facts as unknown. The error is a [*LimitError], the context's error, or
// says that the text holds a NUL or invalid UTF-8.
func Text(ctx context.Context, text string, opts Options) (Facts, error) {
	if !utf8.ValidString(text) {
		return Facts{}, errors.New("the command is not valid UTF-8")
	}
	if err := checkText(text); err != nil {
		return Facts{}, err
	}
	return analyze(ctx, text, opts, func(f *frame, st state) {
		if opts.MayBeZsh {
			st.options |= underZsh
		}
		f.runShell(st, func(f *frame, st state) outcome { return f.runText(st) })
	})
}

// Argv returns the facts about a program that is started without a shell.
// Spans refer to the arguments joined by single spaces. Errors are as for
// [Text], except that arguments need not be UTF-8; an empty argv is one too.
func Argv(ctx context.Context, argv []string, opts Options) (Facts, error) {
	if len(argv) == 0 {
		return Facts{}, errors.New("the command is empty")
	}
	text := strings.Join(argv, " ")
	if err := checkText(text); err != nil {
		return Facts{}, err
	}
	words := make([]word, len(argv))
	offset := 0
	for i, arg := range argv {
		words[i] = word{value.Of(arg), extent{offset, offset + len(arg)}}
		offset += len(arg) + 1
	}
	return analyze(ctx, text, opts, func(f *frame, st state) {
		f.eachWay(st, func(r *run) outcome {
			c := r.begin(extent{0, len(text)})
			defer c.finish()
			if opts.Executable != "" {
				return c.runExecutable(opts.Executable, words)
			}
			return c.runProgram(words)
		})
	})
}

// Locate resolves a path against opts.Dir, following links, and finds its zone.
func Locate(path string, opts Options) Path {
	return newAnalyzer(context.Background(), "", opts).locateAtStart(path)
}

func (a *analyzer) locateAtStart(path string) Path {
	if strings.Contains(path, value.Mark) {
		return Path{Text: path, Zone: ZoneUnknown, Contains: []Zone{}}
	}
	f, st := a.start()
	r := run{frame: f, state: st}
	return r.locate(value.Of(path), true)
}

func checkText(text string) error {
	if len(text) > maxText {
		return &LimitError{What: "the command's size in bytes", Limit: maxText}
	}
	if strings.Contains(text, value.Mark) {
		return errors.New("the command holds a NUL byte")
	}
	return nil
}

func analyze(ctx context.Context, text string, opts Options, walk func(*frame, state)) (Facts, error) {
	if err := ctx.Err(); err != nil {
		return Facts{}, err
	}
	a := newAnalyzer(ctx, text, opts)
	facts, err := a.gather(walk)
	// An agent's shell may have variables that its hook lacks. So no default may stand in
	// for another program, as in ${RM:-echo}, nor decide what is deleted.
	again := func(doubted []string) (Facts, error) {
		wary := newAnalyzer(ctx, text, opts)
		wary.doubted, wary.doubtsDefaults = doubted, doubted == nil
		return wary.gather(walk)
	}
	if doubted := namingVariables(facts, a.standIns); doubted != nil {
		if wary, err := again(doubted); err != nil || runsOthers(wary, facts) {
			return again(nil)
		}
	}
	if all, unplaced := deletions(facts); a.tookDefault && all > 0 {
		wary, err := again(nil)
		if _, more := deletions(wary); err != nil || more > unplaced {
			return wary, err
		}
	}
	return facts, err
}

func (a *analyzer) gather(walk func(*frame, state)) (facts Facts, err error) {
	defer a.inventory.close()
	defer func() {
		// A fault here must not crash the caller, nor lose the denials found so far.
		if fault := recover(); fault != nil {
			a.unknowns = append(a.unknowns, Unknown{
				Kind: UnknownConstruct, Text: a.request, Span: Span{0, len(a.request)},
				Reason: fmt.Sprintf("%s (%v); write the command more plainly", faultReason, fault),
			})
			facts, err = a.facts(), nil
		}
	}()
	a.dir = a.locateAtStart(a.opts.Dir)
	if walk(a.start()); a.metZsh && a.err == nil {
		a.addZshReading(walk)
	}
	if a.err != nil {
		return Facts{}, a.err
	}
	return a.facts(), nil
}

const faultReason = "the analysis failed"
