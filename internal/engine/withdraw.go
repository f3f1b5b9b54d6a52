package engine

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/target/node"
)

// withdrawDeadline keeps a broker that is out of reach from holding up a caller who has given up.
const withdrawDeadline = 5 * time.Second

// Withdraw ends a pending request that this machine made, here or on a node.
func (e *Engine) Withdraw(ctx context.Context, id string) error {
	settings, err := config.Load(e.Scope.Operator.Dirs)
	if err != nil {
		return err
	}
	if _, err = (approval.Requests{Config: settings}).Cancel(ctx, id); err != nil {
		if _, onNode, nodeErr := (node.Caller{Config: settings}).Withdraw(ctx, id); onNode {
			return nodeErr
		}
	}
	return err
}

// questions follows the requests that one call has put to people, and that are still pending.
type questions struct {
	mutex sync.Mutex
	open  []api.Approval
}

func (q *questions) note(event api.Event) {
	if event.Approval == nil {
		return
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.open = slices.DeleteFunc(q.open, func(a api.Approval) bool { return a.ID == event.Approval.ID })
	if event.Approval.State == "pending" {
		q.open = append(q.open, *event.Approval)
	}
}

// withdrawAll ends the open questions of a caller who has given up, and says so in its events and result.
func (e *Engine) withdrawAll(ctx context.Context, asked *questions, result *api.Result, emit func(api.Event)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawDeadline)
	defer cancel()
	asked.mutex.Lock()
	open := slices.Clone(asked.open)
	asked.mutex.Unlock()
	for _, question := range open {
		if err := e.Withdraw(ctx, question.ID); err != nil {
			result.Warn(err.Error())
			continue
		}
		question.State, question.By, question.HowToAnswer = "cancelled", []string{identity.Account()}, ""
		news := "request " + question.ID + " is withdrawn, since its caller gave up"
		emit(api.Event{Type: api.EventResolved, ID: result.ID, Approval: &question, Message: news})
		if result.NoteApproval(&question); result.Status == api.StatusPending {
			result.Status, result.Reason = api.StatusDenied, news+". Nothing ran."
		}
	}
}

// noticeEnding passes signals on until stop is called, which reports whether one of them asked for the end.
func noticeEnding(signals <-chan os.Signal) (passed <-chan os.Signal, stop func() (ending bool)) {
	if signals == nil {
		return nil, func() bool { return false }
	}
	var ending atomic.Bool
	out, done := make(chan os.Signal), make(chan struct{})
	go func() {
		for {
			select {
			case received := <-signals:
				if received != syscall.SIGUSR1 && received != syscall.SIGUSR2 {
					ending.Store(true)
				}
				select {
				case out <- received:
				case <-done:
				}
			case <-done:
				return
			}
		}
	}()
	return out, func() bool {
		close(done)
		return ending.Load()
	}
}
