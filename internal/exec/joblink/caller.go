package joblink

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/proc"
)

// Caller is the caller as a job's process sees it.
type Caller[E, R any] struct {
	wishes  *json.Decoder
	mutex   sync.Mutex
	reports *json.Encoder
	// At most one is ever set: the caller is gone for good, or is to get the command's result.
	// Listen reads letGo without the mutex, which a report to a stalled caller holds.
	letGo atomic.Bool
	kept  bool
}

// Accept reads the caller's order into order.
func Accept[E, R any](order any) (*Caller[E, R], error) {
	proc.CloseInherited()
	c := &Caller[E, R]{wishes: json.NewDecoder(os.Stdin), reports: json.NewEncoder(os.Stdin)}
	return c, c.wishes.Decode(order)
}

func (c *Caller[E, R]) send(next report[E, R]) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.letGo.Load() {
		_ = c.reports.Encode(next) // Listen notices a caller that has gone
	}
}

// Emit passes on an event.
func (c *Caller[E, R]) Emit(event E) { c.send(report[E, R]{Event: &event}) }

// Decline says why the command will not be run here.
func (c *Caller[E, R]) Decline(cause error) { c.send(report[E, R]{Declined: cause.Error()}) }

// Answer gives the command's own result.
func (c *Caller[E, R]) Answer(result R) { c.send(report[E, R]{Result: &result}) }

// LetGo gives the result that says that the command runs on, unless the caller is kept.
func (c *Caller[E, R]) LetGo(running R) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.kept && !c.letGo.Swap(true) {
		_ = c.reports.Encode(report[E, R]{Result: &running}) // the job is in the table, whoever hears of it
	}
}

// Keep reports whether the caller still waits, and if so keeps it for Answer.
func (c *Caller[E, R]) Keep() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.kept = !c.letGo.Load()
	return c.kept
}

// Tee returns writers to both the log and the caller, who wants the two streams apart.
func (c *Caller[E, R]) Tee(log io.Writer) (stdout, stderr io.Writer) {
	var inTurn sync.Mutex
	write := func(data []byte, next report[E, R]) {
		inTurn.Lock()
		defer inTurn.Unlock()
		_, _ = log.Write(data) // a job's log takes everything
		c.send(next)
	}
	return capture.WriterFunc(func(data []byte) { write(data, report[E, R]{Stdout: data}) }),
		capture.WriterFunc(func(data []byte) { write(data, report[E, R]{Stderr: data}) })
}

// Listen does as the caller wishes until it has been let go. One that vanishes before then has cancelled.
func (c *Caller[E, R]) Listen(letGo func(), signal func(os.Signal), cancel func(cause error)) {
	for {
		var next wish
		switch err := c.wishes.Decode(&next); {
		case c.letGo.Load():
			return
		case err != nil || next.Cancel:
			cancel(errors.New("its caller cancelled it"))
			return
		case next.LetGo:
			letGo()
		case next.Signal != 0:
			signal(next.Signal)
		}
	}
}
