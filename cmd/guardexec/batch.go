package main

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/policy"
)

// checkBatch answers each line as soon as it is read, so that a caller can keep
// the process open. Every line gets an answer, blank ones too, to keep the two
// streams in step.
func (a *app) checkBatch(ctx context.Context, flags *requestFlags, options guardexec.CheckOptions) error {
	guard, err := a.guard()
	if err != nil {
		return err
	}
	decide := func(line []byte) (guardexec.Decision, error) {
		request, err := guardexec.DecodeRequest(line)
		if err != nil {
			return guardexec.Decision{}, err
		}
		if err := flags.fill(&request); err != nil {
			return guardexec.Decision{}, err
		}
		return guard.Check(ctx, request, options)
	}
	for lines := bufio.NewReader(a.stdin); ; {
		var decision guardexec.Decision
		line, err := readLine(lines)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			decision, err = decide(line)
		case !errors.Is(err, errRequestTooLarge):
			return err
		}
		if err != nil {
			err = a.printJSON(failedDecision{Verdict: policy.Deny, Error: err.Error()})
		} else {
			err = a.printJSON(decision)
		}
		if err != nil {
			return err
		}
	}
}

// readLine skips the rest of a line that is too long, without keeping it.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := lines.ReadSlice('\n')
		if len(line) <= maxRequestBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case len(line) > maxRequestBytes:
			return nil, errRequestTooLarge
		case errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		}
		return line, err
	}
}
