package engine

import (
	"context"
	"reflect"

	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/session"
)

// remember is [pipeline.Pipeline.Remember]. The lock is held for a judgement at most, never while a person is asked.
func (e *Engine) remember(ctx context.Context, judged pipeline.Judged) (_ pipeline.Judged, stands bool, err error) {
	operator := judged.Views[0].View
	store := session.Store{Config: operator.Config}
	unlock, err := store.Lock(ctx, operator.Session)
	if err != nil {
		return judged, false, err
	}
	defer unlock()
	memory, err := session.Viewer{Operator: operator, View: operator}.Recall(judged.Ahead)
	if err != nil {
		return judged, false, err
	}
	if len(judged.Views) > 1 || !reflect.DeepEqual(memory, judged.Input.Memory) {
		now, err := e.Judge(ctx, judged.Resolved)
		if err != nil || !judged.Decision.Answers(now.Decision) || judged.Decision.Network != now.Decision.Network {
			return now, false, err
		}
		// The facts stay those that were approved.
		judged.Input.Memory, judged.Decision.Marks = now.Input.Memory, now.Decision.Marks
	}
	marks, err := store.Load(operator.Session)
	if err == nil {
		err = marks.Add(session.Batch{Time: judged.Input.Request.Time, Marks: judged.Decision.Marks})
	}
	if err == nil {
		err = store.Save(marks)
	}
	return judged, err == nil, err
}
