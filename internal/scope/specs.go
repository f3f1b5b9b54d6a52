package scope

import (
	"path/filepath"
	"sync"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/parse"
)

// SpecDirs lists the directories whose program specs are trusted.
func SpecDirs(settings *config.Config) []string {
	dirs := []string{filepath.Join(settings.Dirs.System, "specs")}
	if !settings.Locked {
		dirs = append(dirs, filepath.Join(settings.Dirs.User, "specs"))
	}
	return dirs
}

// SpecCache keeps the last set of specs, and with it those already decoded. The zero value is empty.
type SpecCache struct {
	mutex sync.Mutex
	last  *parse.Specs
}

// Load returns the specs in force.
func (c *SpecCache) Load(settings *config.Config) (*parse.Specs, error) {
	specs, err := parse.LoadSpecs(SpecDirs(settings)...)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.last == nil || c.last.Digest() != specs.Digest() {
		c.last = specs
	}
	return c.last, nil
}
