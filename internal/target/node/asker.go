package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/jobs"
)

// asker is who an order is from: a verified requester, and below it the agent
// and session that the requester names.
type asker struct {
	config                    *config.Config
	requester, agent, session string
}

func (a asker) fullAgent() string   { return identity.Qualify(a.requester, a.agent) }
func (a asker) fullSession() string { return identity.Qualify(a.requester, a.session) }

// reaches keeps apart named agents that have no session, as the table would if
// the requester's name did not make one for them.
func (a asker) reaches(job jobs.Job) bool {
	return a.session != "" || a.agent == "" || job.Agent == a.requester || job.Agent == a.fullAgent()
}

// do carries out any order but a run.
func (a asker) do(ctx context.Context, given order) (reply answer, err error) {
	table := jobs.Open(a.config, a.fullAgent(), a.fullSession())
	switch given.Op {
	case opWithdraw:
		own := func(agent string) bool { return identity.Qualifier(agent) == a.requester }
		cancelled, err := approval.Requests{Config: a.config}.CancelOf(ctx, given.ID, own)
		return answer{ID: cancelled.ID}, err
	case opList:
		reply.Jobs, err = table.List(ctx)
		reply.Jobs = slices.DeleteFunc(reply.Jobs, func(job jobs.Job) bool { return !a.reaches(job) })
		return reply, err
	}
	job, err := table.Get(ctx, given.ID)
	if err != nil {
		return answer{}, err
	} else if !a.reaches(job) {
		return answer{}, fmt.Errorf("this session has no job %.40q", given.ID)
	}
	switch given.Op {
	case opGet:
		reply.Job = job
	case opRead:
		reply.Page, err = table.Read(ctx, job.ID, given.Offset)
		reply.Raw = reply.Page.Raw
	case opTail:
		reply.Offset, err = table.TailOffset(ctx, job.ID, given.Lines)
	case opSend:
		given.Input.Text = string(given.Text)
		err = table.Send(ctx, job.ID, given.Input)
	case opKill:
		reply.Job, err = table.Kill(ctx, job.ID)
	default:
		err = fmt.Errorf("it knows no order %.40q", given.Op)
	}
	return reply, err
}
