package guardexec

import (
	"github.com/guardexec/guardexec/internal/gate"
	"github.com/guardexec/guardexec/internal/launcher"
	"github.com/guardexec/guardexec/internal/role"
	"github.com/guardexec/guardexec/internal/sandbox"
	"github.com/guardexec/guardexec/internal/service"
)

func init() {
	role.Take(role.Table{
		role.Keeper:  func() int { return gate.Keep(restoreExecJudge) },
		role.Job:     func() int { serveJob(); return 0 },
		role.Service: func() int { return service.Spawned(serviceTasks()) },
		role.Relay:   launcher.Relay,
		role.Sandbox: sandbox.Enter,
	})
}
