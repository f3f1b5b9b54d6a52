package core

import (
	"context"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/policy"
)

// informOfPerson tells the policy who is behind the request.
func informOfPerson(s *scope.Scope) pipeline.Informer {
	return func(_ context.Context, view scope.View, input *policy.Input) error {
		input.Request.Person, input.Request.Groups = identity.Person(view.Config, s.Operator.Requester)
		return nil
	}
}
