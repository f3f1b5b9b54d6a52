package rules

import (
	"context"
	"errors"
	"testing"
	"time"
)

// It is not parallel, since other tests would use the processor's time.
func TestADeadlineCountsOnlyTheTimeThatTheProcessRuns(t *testing.T) {
	const limit = 200 * time.Millisecond
	began := processorTime()
	ctx, stop := withDeadline(t.Context(), "work", limit)
	defer stop()
	time.Sleep(2 * limit)
	if ctx.Err() != nil && processorTime()-began < limit {
		t.Fatal("a pause used up the deadline")
	}
	for ctx.Err() == nil {
		processorTime()
	}
	if cause := context.Cause(ctx); !errors.Is(cause, context.DeadlineExceeded) {
		t.Errorf("it ended with %v", cause)
	}
}
