package guardexec

import (
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/target/node"
)

// The types for working with background jobs.
type (
	// Jobs is a session's table of jobs. Its methods are List, Get, Read,
	// TailOffset, Follow, Wait, WaitFor, Send and Kill.
	Jobs = jobs.Control
	// Job is a command that runs, or ran, in the background.
	Job = jobs.Job
	// JobInput is text and keys to send to a job.
	JobInput = jobs.Input
	// JobOutput is a stretch of a job's log.
	JobOutput = jobs.Output
)

// Jobs returns the jobs of the operator's session, here and on nodes.
func (g *Guard) Jobs() (*Jobs, error) {
	caller, err := g.nodeCaller()
	if err != nil {
		return nil, err
	}
	return &Jobs{Store: caller.Jobs(jobs.Open(caller.Config, caller.Agent, caller.Session))}, nil
}

// NodeJobs returns the jobs of the operator's session on every member of a node,
// even those that [Guard.Jobs] has no note of.
func (g *Guard) NodeJobs(name string) (*Jobs, error) {
	caller, err := g.nodeCaller()
	if err != nil {
		return nil, err
	}
	return &Jobs{Store: caller.JobsOn(name)}, config.CheckNodeName(name)
}

func (g *Guard) nodeCaller() (node.Caller, error) {
	settings, err := g.config()
	operator := g.engine.Scope.Operator
	return node.Caller{Config: settings, Agent: operator.Agent, Session: operator.Session}, err
}
