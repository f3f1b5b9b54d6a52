package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/service"
)

const shippingTimeout = 15 * time.Second

func (d *doctor) bundle(ctx context.Context) {
	const name = "policy bundle"
	if !d.settings.Policy.Bundled() {
		return
	}
	switch state, troubles, err := (bundle.Updater{Config: d.settings}).Status(ctx); {
	case err != nil:
		d.report(name, err, "")
	case state.Bundle == nil:
		d.add(name, Fail, "%s", strings.Join(append(troubles, "none is in force; publish one that a key in policy.keys has signed"), "\n"))
	case len(troubles) > 0:
		d.add(name, Fail, "%s\nrevision %d stays in force until a good bundle with a higher one arrives", strings.Join(troubles, "\n"), state.Bundle.Revision)
	default:
		d.add(name, OK, "revision %d is in force", state.Bundle.Revision)
	}
}

func (d *doctor) state() (passed bool) {
	dir := d.settings.Dirs.State
	err := statefile.CheckOwners(dir)
	if err == nil {
		err = statefile.CheckRoom(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // the first command makes it
	} else if statefile.DiskIsFull(err) {
		err = fmt.Errorf("%w; free some space, and approvals will work again", err)
	}
	return d.report("state", err, "is yours, and has room (%s)", dir)
}

func (d *doctor) auditLog() {
	log := auditlog.Log(d.settings)
	chains, err := audit.Verify(log.Lines(0), audit.VerifyOptions{Reached: auditlog.Reached(d.settings)})
	if errors.As(err, new(*audit.BadRecord)) {
		err = fmt.Errorf("%w\n%s", err, auditlog.DamageAdvice(d.settings))
	}
	if denied := unix.Access(log.Path(), unix.W_OK); err == nil && denied != nil && !errors.Is(denied, fs.ErrNotExist) {
		err = fmt.Errorf("%s cannot be written: %w", log.Path(), denied)
	}
	var records uint64
	for _, chain := range chains {
		records += chain.Last - chain.First + 1
	}
	d.report("audit log", err, "the chain of %d records holds (%s)", records, log.Path())
}

func (d *doctor) service(ctx context.Context) (passed bool) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := service.Connect(ctx, d.settings, service.Requester)
	if err != nil {
		return d.report("service", err, "")
	}
	defer conn.Close()
	return d.report("service", conn.FlushWithContext(ctx), "NATS answers at %s", conn.ConnectedUrlRedacted())
}

func (d *doctor) issuedLogins() {
	if err := service.CheckIssuedLogins(d.settings); err != nil && !d.settings.NATS.External() {
		d.add("issued logins", Fail, "%v", err)
	}
}

// shipping also shows that a broker answers and that its store takes writes.
func (d *doctor) shipping(ctx context.Context) {
	const name = "audit stream"
	ctx, cancel := context.WithTimeout(ctx, shippingTimeout)
	defer cancel()
	before := auditlog.Shipped(d.settings)
	head, err := auditlog.Flush(ctx, d.settings)
	if now := auditlog.Shipped(d.settings); err != nil && now.Seq > before.Seq {
		d.add(name, Warn, "has %d of %d records so far; `guardexec audit flush` waits for the rest", now.Seq, head.Seq)
		return
	}
	d.report(name, err, "has all %d records", head.Seq)
}

func (d *doctor) keys() (passed bool) {
	return d.report("keys", identity.CheckKeys(d.settings), "can be read, or will be made on first use")
}
