package rules

import (
	"context"
	"fmt"
	"syscall"
	"time"
)

// deadlineError is the cause of a context that withDeadline ended.
type deadlineError struct {
	what  string
	limit time.Duration
}

func (e deadlineError) Error() string {
	return fmt.Sprintf("%s is past the deadline of %v", e.what, e.limit)
}

func (deadlineError) Unwrap() error { return context.DeadlineExceeded }

// withDeadline limits work that only computes. The time counts only while this
// process runs, so that neither a suspension nor a loaded machine uses it up.
func withDeadline(ctx context.Context, what string, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	began := processorTime()
	var look func()
	look = func() {
		switch left := limit - (processorTime() - began); {
		case ctx.Err() != nil:
		case left > 0:
			time.AfterFunc(max(left, limit/100), look)
		default:
			cancel(deadlineError{what, limit})
		}
	}
	first := time.AfterFunc(limit, look)
	return ctx, func() { first.Stop(); cancel(nil) }
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// abandonable returns when work does or when ctx ends. OPA's compiler and some
// of its built-in functions cannot be interrupted, only left behind.
func abandonable[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := recovering(work)
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
}

func recovering[T any](work func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the policy engine failed: %v", cause)
		}
	}()
	return work()
}
