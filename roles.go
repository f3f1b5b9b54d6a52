package guardexec

import (
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/internal/target/launcher"
)

func init() {
	role.Take(role.Table{
		role.Keeper:  func() int { return gate.Keep(restoreExecJudge) },
		role.Job:     func() int { serveJob(); return 0 },
		role.Service: func() int { return service.Spawned(serviceTasks()) },
		role.Relay:   launcher.Relay,
		role.Sandbox: bwrap.Enter,
	})
}
