package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/policy"
)

// sandbox runs a command in the sandbox, or without one if none is configured.
func (d *doctor) sandbox(ctx context.Context) {
	const name = "sandbox"
	target, where := "sandbox", "with the backend "+d.settings.Sandbox.Backend
	if d.settings.Sandbox.Backend == config.BackendNone {
		target, where = "host", "without one, since none is configured"
		if err := (bwrap.Config{ProgramPath: os.Getenv("PATH")}).Available(ctx); err != nil {
			_, obstacle, _ := strings.Cut(err.Error(), "in its place: ")
			where += ". This machine cannot have one yet: " + obstacle
		} else {
			where += `. This machine can have one: put sandbox.backend = "bwrap" at the top of ` + d.settings.Dirs.UserFile()
		}
	}
	request := guardexec.Request{
		Command: allowedProbe, Target: target, Session: probeSession, TimeoutMs: probeTimeout.Milliseconds(), WaitMs: new(int64),
	}
	decision, err := d.guard.Check(ctx, request, guardexec.CheckOptions{Enforced: true})
	if err == nil && decision.Verdict != policy.Allow {
		d.add(name, Warn, "no command was run %s: the policy does not allow %q by itself", where, allowedProbe)
		return
	}
	if err == nil {
		result, _ := d.guard.Run(ctx, request, guardexec.RunOptions{}) // an error is in the result too
		if result.ExitStatus() != 0 {
			err = fmt.Errorf("%q gave status %d %s: %s", allowedProbe, result.ExitStatus(), where, cmp.Or(result.Reason, strings.TrimSpace(result.Stderr)))
		}
	}
	d.report(name, err, "a command ran %s", where)
}

func (d *doctor) execGate() {
	const name = "exec gate"
	if d.settings.Gate == "off" {
		d.add(name, OK, "turned off")
	} else if err := gate.Available(); err != nil && d.settings.Gate == "auto" {
		d.add(name, Warn, "commands run without it: %v", err)
	} else {
		d.report(name, err, "available")
	}
}
