//go:build linux && (amd64 || arm64)

package gate

import (
	"sync"
	"time"
)

// patience is how long one exec may hold up those behind it.
const patience = 10 * time.Millisecond

// relief calls for a replacement once a piece of work has taken too long. Setting
// a timer wakes another thread, so one that is running is never set again.
type relief struct {
	replace func()

	mutex sync.Mutex
	// began is zero between pieces of work.
	began            time.Time
	timing, relieved bool
}

func (r *relief) begin() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.began = time.Now(); !r.timing {
		r.timing = true
		time.AfterFunc(patience, r.look)
	}
}

// end reports whether the replacement has been called.
func (r *relief) end() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.began = time.Time{}
	return r.relieved
}

func (r *relief) look() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch left := patience - time.Since(r.began); {
	case r.began.IsZero():
		r.timing = false
	case left > 0:
		time.AfterFunc(left, r.look)
	default:
		r.relieved = true
		r.replace()
	}
}
