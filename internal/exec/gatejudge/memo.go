package gatejudge

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/policy"
)

// Key identifies an exec or a policy input.
type Key [sha256.Size]byte

// ExecKey covers the file, the arguments, the directory, the context and the parents.
func ExecKey(e *gate.Exec, parents []gate.Process) Key {
	data, _ := binary.Append(make([]byte, 0, 512), binary.LittleEndian, []int64{int64(e.Version.Device), int64(e.Version.Inode), e.Version.Changed})
	data = appendList(appendList(data, e.Path, e.File, e.Dir), e.Argv...)
	context, _ := contextOf(e) // the kernel will not be able to read it either
	data = appendList(data, context...)
	for _, parent := range parents {
		data = appendList(appendList(data, parent.File), parent.Argv...)
	}
	return sha256.Sum256(data)
}

// InputKey covers all that a policy sees of an exec, but for the time.
func InputKey(input policy.Input) (Key, error) {
	input.Request.Time = ""
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(&input)
	return Key(hash.Sum(nil)), err
}

func appendList(data []byte, texts ...string) []byte {
	data = binary.AppendUvarint(data, uint64(len(texts)))
	for _, text := range texts {
		data = append(append(data, text...), 0)
	}
	return data
}

// Freshness is how long the gate relies on a policy or verdict that it has seen.
const Freshness = 2 * time.Second

// Memo remembers values for no longer than Freshness. It is safe for concurrent use.
type Memo[V any] struct {
	mutex  sync.Mutex
	since  time.Time
	values map[Key]V
}

// Get returns the value for a key, if it is remembered.
func (m *Memo[V]) Get(key Key) (V, bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.expire()
	value, found := m.values[key]
	return value, found
}

// Put remembers a value.
func (m *Memo[V]) Put(key Key, value V) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.expire(); m.values == nil {
		m.values, m.since = map[Key]V{}, time.Now()
	}
	m.values[key] = value
}

func (m *Memo[V]) expire() {
	if time.Since(m.since) > Freshness {
		m.values = nil
	}
}
