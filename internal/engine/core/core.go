// Package core fits a pipeline with the parts that every call needs, whoever
// carries it out. An informer or a step that matters under a hook is added here,
// where guardexec-hook gets it too. So it links neither OPA nor the NATS server.
package core

import (
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/host"
)

// New returns a pipeline that can judge and record what its caller runs. It can neither ask a person nor set a mark.
func New(s *scope.Scope, evaluator pipeline.Evaluator) *pipeline.Pipeline {
	return &pipeline.Pipeline{
		Scope:     s,
		Evaluator: evaluator,
		Targets:   target.Table{target.Host: host.Open},
		Informers: []pipeline.Informer{informOfPerson(s), informOfUndo},
		Steps:     []pipeline.Step{keepFiles{}},
		Recorded:  approval.Follow,
		Made:      madeBy,
	}
}
