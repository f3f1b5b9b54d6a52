//go:build linux && (amd64 || arm64)

package gate

import (
	"sync"
	"time"
)

// stallLimit is how long one exec may hold up those behind it.
const stallLimit = 25 * time.Millisecond

// stallTimer calls for a replacement once a piece of work has taken too long. Setting
// a timer wakes another thread, so one that is running is never set again.
type stallTimer struct {
	replace func()

	mutex sync.Mutex
	// began is zero between pieces of work.
	began            time.Time
	timing, replaced bool
}

func (t *stallTimer) begin() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.began = time.Now(); !t.timing {
		t.timing = true
		time.AfterFunc(stallLimit, t.check)
	}
}

// end reports whether the replacement has been called.
func (t *stallTimer) end() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.began = time.Time{}
	return t.replaced
}

func (t *stallTimer) check() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch left := stallLimit - time.Since(t.began); {
	case t.began.IsZero():
		t.timing = false
	case left > 0:
		time.AfterFunc(left, t.check)
	default:
		t.replaced = true
		t.replace()
	}
}
