package policy

import (
	"context"
	"fmt"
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

func withDeadline(ctx context.Context, what string, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, deadlineError{what, limit})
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
