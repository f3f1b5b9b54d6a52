package main

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hooks"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/config/environ"
)

// handOverIf has guardexec answer in this process's place, and then never returns.
// It must not be called once anything has been recorded or saved.
func (c *call) handOverIf(needed bool) {
	if !needed {
		return
	}
	c.ending.Lock()
	var err error
	if c.payload != nil {
		err = replaceStdin(c.payload.Bytes())
	}
	if err == nil {
		env := environ.List(os.Environ()).With(hooks.SpentVariable, time.Since(c.began).String())
		err = syscall.Exec(c.full, append([]string{c.full}, c.args...), env)
	}
	c.exit(hosts.Failure(fmt.Errorf("starting %s, which must lie beside guardexec-hook: %w", c.full, err)))
}
