package gatejudge

import (
	"context"
	"encoding/json"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/runner"
)

// Run implements [target.Gate].
func (j *Judge) Run(ctx context.Context, command runner.Command, own int) runner.Exit {
	var err error
	if j.supervisor, err = gate.Supervise(ctx, j, own); err != nil {
		return runner.Exit{Code: api.ExitError, Failure: runner.SpawnError, Err: err}
	}
	command.Gate = j.supervisor.Link()
	return runner.Run(ctx, command)
}

// Close implements [target.Gate].
func (j *Judge) Close(exit *runner.Exit) (warnings []string) {
	if j.supervisor == nil {
		return nil
	}
	var transfer []byte
	if len(exit.Detached) > 0 {
		transfer, _ = json.Marshal(j.pipeline.Transfer(j.permit, j.secrets)) // plain data always encodes
	}
	if err := j.supervisor.Close(transfer); err != nil {
		warnings = append(warnings, "the processes that were left running have been ended: handing over the exec gate: "+err.Error())
	}
	if j.supervisor.Halted() {
		exit.Detached, exit.Ended = nil, nil // the gate has ended them all
	}
	return warnings
}
