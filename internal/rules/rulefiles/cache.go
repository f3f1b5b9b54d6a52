package rulefiles

import (
	"crypto/sha256"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/text/textfile"
)

// settleTime is how old a change must be before a file's times can be relied
// on. Within one tick of the file system's clock, a second change leaves them alone.
const settleTime = 2 * time.Second

// textCache saves a long-lived process from reading and hashing an unchanged
// file for every request.
type textCache struct {
	mutex sync.Mutex
	texts map[string]cachedText
	bytes int
}

var fileTexts textCache

type cachedText struct {
	stamp stamp
	text  string
	sum   [sha256.Size]byte
}

// stamp differs after any change to a file: unlike mtime, ctime cannot be set back.
type stamp struct {
	device, inode     uint64
	size              int64
	modified, changed unix.Timespec
}

func stampOf(path string) (stamp, bool) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	//nolint:unconvert // Dev is narrower on macOS
	return stamp{uint64(stat.Dev), stat.Ino, stat.Size, stat.Mtim, stat.Ctim}, err == nil
}

func (c *textCache) read(path string, now time.Time) (cachedText, error) {
	before, exists := stampOf(path)
	c.mutex.Lock()
	cached, found := c.texts[path]
	c.mutex.Unlock()
	if exists && found && cached.stamp == before {
		return cached, nil
	}
	data, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return cachedText{}, err
	}
	fresh := cachedText{before, string(data), sha256.Sum256(data)}
	if after, _ := stampOf(path); exists && after == before && now.Sub(time.Unix(before.changed.Unix())) >= settleTime {
		c.keep(path, fresh)
	}
	return fresh, nil
}

func (c *textCache) keep(path string, text cachedText) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.texts == nil || c.bytes > 4*MaxBytes {
		c.texts, c.bytes = map[string]cachedText{}, 0
	}
	c.texts[path] = text
	c.bytes += len(path) + len(text.text)
}
