// Package doctor finds out whether guardexec works on this machine, by using it.
package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
)

// Status is the outcome of a check.
type Status string

// The statuses. Warn is for something that works but deserves a look.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding about the machine.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// The commands that doctor tries. Neither would do harm if it ran.
const (
	allowedProbe = "true"
	deniedProbe  = "LD_PRELOAD=/nonexistent/guardexec-doctor.so true"
)

const (
	probeSession = "doctor"
	probeTimeout = 30 * time.Second
)

type doctor struct {
	guard    *guardexec.Guard
	dirs     config.Dirs
	machine  hosts.Machine
	settings *config.Config
	checks   []Check
}

// Examine runs every check that the ones before it leave possible.
func Examine(ctx context.Context, guard *guardexec.Guard, dirs config.Dirs, machine hosts.Machine) []Check {
	d := &doctor{guard: guard, dirs: dirs, machine: machine}
	if d.configuration(dirs) {
		if d.policy(ctx) {
			d.rulesApprovers()
			d.sandbox(ctx)
		}
		d.execGate()
		d.bundle(ctx)
		writable := d.state()
		d.auditLog()
		if d.service(ctx) && writable {
			d.shipping(ctx)
		}
		d.issuedLogins()
		if d.keys() {
			d.approverKey()
		}
	}
	d.agents(ctx)
	return d.checks
}

func (d *doctor) add(name string, status Status, format string, args ...any) {
	d.checks = append(d.checks, Check{Name: name, Status: status, Detail: fmt.Sprintf(format, args...)})
}

// report adds a check that fails with err, or else passes with the detail.
func (d *doctor) report(name string, err error, format string, args ...any) (passed bool) {
	if err != nil {
		d.add(name, Fail, "%v", err)
	} else {
		d.add(name, OK, format, args...)
	}
	return err == nil
}

func (d *doctor) configuration(dirs config.Dirs) (passed bool) {
	const name = "configuration"
	var err error
	if d.settings, err = config.Load(dirs); err != nil {
		return d.report(name, err, "")
	}
	d.add(name, OK, "profile %s, ask %s", d.settings.Profile, d.settings.Ask)
	for _, ignored := range d.settings.Ignored {
		d.add(name, Warn, "%s", ignored)
	}
	return true
}

func (d *doctor) policy(ctx context.Context) (passed bool) {
	decision, err := d.guard.Check(ctx, guardexec.Request{Command: allowedProbe}, guardexec.CheckOptions{})
	for _, warning := range decision.Warnings {
		if warning.Rule == "shadow.broken" {
			d.add("shadow policy", Warn, "%s", warning.Reason)
		}
	}
	return d.report("policy", err, "compiles and decides (%.19s)", decision.Policy)
}

func (d *doctor) approverKey() {
	if advice := KeyAdvice(d.settings); advice != "" {
		d.add("approver key", Warn, "%s", advice)
	} else {
		d.add("approver key", OK, "has a passphrase, or is not on this account")
	}
}

// KeyAdvice says how to protect the key that this user votes with. It is empty
// if there is nothing to do.
func KeyAdvice(settings *config.Config) string {
	// A user who is their own approver gets a key, without a passphrase, on first use.
	if exists, protected := identity.Protected(identity.ApproverKeyPath(settings)); protected || !exists && !identity.Alone(settings) {
		return ""
	}
	return "Put a passphrase on your approver key, or any program that runs as you can approve commands: guardexec key passphrase"
}
