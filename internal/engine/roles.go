package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/gatejudge"
	"github.com/guardexec/guardexec/internal/exec/role"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/service/server"
	"github.com/guardexec/guardexec/internal/target/bwrap"
	"github.com/guardexec/guardexec/internal/target/launcher"
)

func init() {
	role.Take(role.Table{
		role.Keeper:   func() int { return gate.Keep(judgeForKeeper) },
		role.Job:      serveJob,
		role.Service:  func() int { return service.Spawned(serviceTasks(), server.Start) },
		role.Relay:    launcher.Relay,
		role.Loopback: bwrap.HoldLoopback,
	})
}

// judgeForKeeper goes on judging the execs of a run whose command has ended.
func judgeForKeeper(encoded []byte) (gate.Judge, error) {
	var transfer pipeline.Transfer
	if err := json.Unmarshal(encoded, &transfer); err != nil {
		return nil, err
	} else if transfer.Scope == nil {
		return nil, errors.New("the keeper was given no run")
	}
	e := In(transfer.Scope)
	permit, err := e.TakeOver(context.Background(), transfer)
	if err != nil {
		return nil, err
	}
	return gatejudge.New(e.Pipeline, permit, transfer.Secrets, func(api.Event) {}), nil
}
